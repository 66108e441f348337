# What `./dev wheel` and `./dev package` build with, besides Debian's packages.
name: opconform-packaging
channels:
  - conda-forge
dependencies:
  - sysroot_linux-64=2.28
  - packaging
  - patchelf
  - python=3.11
  - pip
  # Installed without their dependencies, so those are listed too.
  - pip:
      - auditwheel==6.8.2
      - lief==1.0.0
      - pathspec==1.1.1
      - pyelftools==0.33
      - scikit-build-core==1.1.2
