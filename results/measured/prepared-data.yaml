# The text that these studies were measured on, in place of their downloads:
#   snakemake thesis-small mixer-small domain-shift -c2 --configfile results/measured/prepared-data.yaml
#
# iwslt14-subset: 59,928 of the IWSLT14 training pairs and its whole validation and test sets,
#   already tokenised, escaped and lowercased (TED, through WIT3).
# ubuntu-ne-en: the 25,555 pairs of OPUS Ubuntu v14.10, raw.

datasets:
  iwslt14-small: &prepared
    train: data/iwslt14-subset/train
    valid: data/iwslt14-subset/valid
    tests: {test: data/iwslt14-subset/test}
    tokenizer: pretokenized
  iwslt14-words-small: *prepared
  flores-small:
    train: data/ubuntu-ne-en/train
