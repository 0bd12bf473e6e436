#!/usr/bin/env bash
# The CUDA tests and benchmark, for a machine with only torch, torchvision and safetensors.
set -euo pipefail
cd "$(dirname "$0")/.."
export PYTHONPATH=src:benchmarks
python -c 'import sys, torch; sys.exit(None if torch.cuda.is_available() else "No CUDA device was found.")'
python -m unittest --verbose tests/test_cuda.py
python benchmarks/networks.py --matching --eight-runs
