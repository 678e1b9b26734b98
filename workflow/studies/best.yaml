# The strongest published recipes for the thesis's two corpora, with MRT on top.

studies:
  best:
    runs: [best-de, best-de-mrt, best-ne, best-ne-mrt]
    controls: true
    note: These settings follow the published recipes, and have not been run or tuned.
    cost: It trains 12 models of 40 million parameters, which takes months on a laptop's CPU.

runs:
  # Bi-SimCut: both directions first, then one. For Nepali, R-Drop with back-translation.
  best-de-both:
    dataset: iwslt14-shared
    model: {name: transformer-iwslt, tie: all}
    objective: simcut
    both_directions: true
    steps: 200000
  best-de:
    init: best-de-both
    objective: simcut
    steps: 30000
    batch_tokens: 4096
    sort_batches: 100
    lr: 5.0e-4
    warmup: 4000
    validate_every: 1000
    valid_beam: 1
    save_every: 1000
    average: 10
    paper: {scale: words, bleu: 38.37}
  best-de-mrt: {init: best-de, objective: shen, paper: {scale: words}}
  best-ne-reverse:
    dataset: flores-en-ne
    model: transformer-flores
    objective: rdrop
    average: 10
    decode: {split: null}  # the default, where the paper's preset has `false`
  best-ne:
    like: best-ne-reverse
    dataset: flores-ne-en-bt
    model: {dropout: 0.2}
    steps: 100000
    validate_every: 2000
    paper: {scale: sacrebleu}
  best-ne-mrt: {init: best-ne, objective: shen, paper: {scale: sacrebleu}}

datasets:
  iwslt14-shared: {like: iwslt14, subwords: {shared_vocabulary: true}}
  flores-en-ne: {like: flores-ne-en, source: en, target: ne}
  flores-ne-en-bt:
    like: flores-ne-en
    monolingual:
      {downloads: Wikipedia.en.txt.gz, max_lines: 5000000, run: best-ne-reverse, ratio: 2, shards: 50}
  flores-si-en:
    source: si
    target: en
    train:
      format: opus
      downloads:
        - GNOME.en-si.txt.zip
        - Ubuntu.en-si.txt.zip
        - KDE4.en-si.txt.zip
        - OpenSubtitles.en-si.txt.zip
    valid: {format: flores, downloads: [wikipedia_en_ne_si_test_sets.tgz], parts: [dev]}
    tests:
      devtest: {format: flores, downloads: [wikipedia_en_ne_si_test_sets.tgz], parts: [devtest]}
    tokenizer: {si: indic, en: none}
    clean: {max_length: null, max_ratio: null}
    subwords: {kind: sentencepiece, size: 5000, nfkc: true}
  flores-en-si: {like: flores-si-en, source: en, target: si}

downloads:
  GNOME.en-si.txt.zip:
    url: https://object.pouta.csc.fi/OPUS-GNOME/v1/moses/en-si.txt.zip
  Ubuntu.en-si.txt.zip:
    url: https://object.pouta.csc.fi/OPUS-Ubuntu/v14.10/moses/en-si.txt.zip
  KDE4.en-si.txt.zip:
    url: https://object.pouta.csc.fi/OPUS-KDE4/v2/moses/en-si.txt.zip
  OpenSubtitles.en-si.txt.zip:
    url: https://object.pouta.csc.fi/OPUS-OpenSubtitles/v2018/moses/en-si.txt.zip
  Wikipedia.en.txt.gz:
    url: https://object.pouta.csc.fi/OPUS-Wikipedia/v1.0/mono/en.txt.gz
