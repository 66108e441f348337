name: opconform-peers
channels:
  - conda-forge
dependencies:
  - python=3.11
  - numpy=2.4.6
  - ml_dtypes=0.5.4
  - pytorch=2.7.1=cpu*
  - pytorch_spline_conv=1.2.2=cpu*
  - pytorch_geometric=2.7.0
  - onnxruntime=1.26.0=*cpu*
  - onnx=1.20.0
  - mpmath
  - pytest
  # mmasim compiles a few lines of C++ through these, when it is first imported.
  - ninja
  - setuptools
  - pip
  # Installed without their dependencies. mmasim asks for torch 2.9, and runs on the one above.
  - pip:
      - mmasim==2.1.1
      - jax==0.10.2
      - jaxlib==0.10.2
      - opt_einsum==3.4.0
      - scipy==1.17.1
