# The Python and the torch that PopTorch needs. conda-forge has no torch 2.0.1.
name: opconform-peers38
channels:
  - conda-forge
dependencies:
  - python=3.8
  - numpy=1.24.4
  - pip
  # Installed without their dependencies, which leaves out Triton and its build tools.
  - pip:
      - torch==2.0.1
      - filelock==3.16.1
      - jinja2==3.1.6
      - markupsafe==2.1.5
      - mpmath==1.3.0
      - networkx==3.1
      - sympy==1.13.3
      - typing_extensions==4.13.2
      # The wheel is linked to these, and does not import without them.
      - nvidia-cublas-cu11==11.10.3.66
      - nvidia-cuda-cupti-cu11==11.7.101
      - nvidia-cuda-nvrtc-cu11==11.7.99
      - nvidia-cuda-runtime-cu11==11.7.99
      - nvidia-cudnn-cu11==8.5.0.96
      - nvidia-cufft-cu11==10.9.0.58
      - nvidia-curand-cu11==10.2.10.91
      - nvidia-cusparse-cu11==11.7.4.91
      - nvidia-nccl-cu11==2.14.3
      - nvidia-nvtx-cu11==11.7.91
