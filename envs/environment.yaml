# In a checkout: conda env create --file envs/environment.yaml
# Snakemake and subword-nmt are not on conda-forge, so Python packages come through pip, pinned.
name: minrisk
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - patch  # mends the Nepali Penn Treebank
  - pip:
      - --requirement requirements.txt
      - --editable ..
