# The demo and the two papers. Each other shipped study has a file in workflow/studies/.
# A file given with --configfile is laid over them all.
# docs/config.md describes every key; workflow/minrisk/config/presets.yaml holds the presets.

# mirror: /path/to/a/folder/of/downloaded/files

studies:
  demo:
    runs: [demo-mle, demo-mrt]
    controls: true
    metrics: [length]
    names: {demo-mle: MLE, demo-mrt: MRT towards a length}
    note: >-
      MRT is rewarded for English that is as long as the German. The references are shorter, so it
      gives up BLEU for that. Software messages are short and templated, so the scores flatter.

  thesis:
    runs:
      - de-transformer
      - de-transformer-mrt
      - de-transformer-shen
      - de-lstm
      - de-lstm-alt
      - de-lstm-mrt10
      - de-lstm-mrt40
      - de-lstm-shen
      - ne-transformer
      - ne-transformer-mrt
      - ne-transformer-shen
      - ne-lstm
      - ne-lstm-mrt40
      - ne-lstm-alt
      - ne-lstm-alt-mrt40
      - ne-lstm-alt-shen
    cost: >-
      It trains 16 models of 40 million parameters or more on an estimated two to three billion
      tokens, which takes months on a laptop's CPU.

  thesis-de:  # its IWSLT half
    runs:
      [de-transformer, de-transformer-mrt, de-transformer-shen, de-lstm, de-lstm-alt,
       de-lstm-mrt10, de-lstm-mrt40, de-lstm-shen]
    cost: &half It trains 8 models of 40 million parameters or more, which takes months on a laptop's CPU.

  thesis-ne:  # its Nepali half
    runs:
      [ne-transformer, ne-transformer-mrt, ne-transformer-shen, ne-lstm, ne-lstm-mrt40,
       ne-lstm-alt, ne-lstm-alt-mrt40, ne-lstm-alt-shen]
    cost: *half

  mixer:
    runs: [kim-128, kim-512, kim-attention, kim-mixer]
    cost: It trains 4 models for 2.3 million steps in all, which takes weeks on a laptop's CPU.

runs:
  demo-mle:
    dataset: demo
    model: {name: transformer-tiny, encoder_layers: 2, decoder_layers: 2, feed_forward: 256}
    steps: 1400
    batch_tokens: 1024
    sort_batches: 12
    max_length: 80
    lr: 5.0e-3
    weight_decay: 0.2
    warmup: 200
    validate_every: 700
    decode: {alpha: 1.5}
  demo-mrt:
    init: demo-mle
    objective:
      name: mrt
      samples: 6
      reward: {name: sum, parts: {meaning: gleu, fit: {name: length, weight: 2}}}
    steps: 100
    lr: 4.0e-4
    batch_tokens: 256
    max_length: 30
    select: length
    validate_every: 50
    valid_beam: 1

  # The thesis. -mrt runs use its own variant of MRT, and -shen runs use Shen et al.'s.
  de-transformer:
    {dataset: iwslt14, model: transformer-iwslt, paper: {scale: words, bleu: 35.07}}
  de-transformer-mrt: {init: de-transformer, objective: thesis-mrt, paper: {scale: words}}
  de-transformer-shen: {init: de-transformer, objective: shen, paper: {scale: words}}
  de-lstm:
    dataset: iwslt14
    model: bilstm
    objective: &unsmoothed {name: mle, label_smoothing: 0}
    paper: {scale: pieces, bleu: 29.96}
  de-lstm-alt: {like: de-lstm, model: bilstm-alt-de, paper: {bleu: 29.93}}
  de-lstm-mrt10: {init: de-lstm, objective: thesis-mrt, paper: {scale: pieces, bleu: 30.79}}
  de-lstm-mrt40: {like: de-lstm-mrt10, epochs: 40, paper: {bleu: 31.20}}
  de-lstm-shen: {init: de-lstm, objective: shen, paper: {scale: pieces}}
  ne-transformer:
    dataset: flores-ne-en
    model: transformer-flores
    objective: {name: mle, label_smoothing: 0.2}
    paper: {scale: sacrebleu, bleu: 3.19}
  ne-transformer-mrt: {init: ne-transformer, objective: thesis-mrt, paper: {scale: sacrebleu}}
  ne-transformer-shen: {init: ne-transformer, objective: shen, paper: {scale: sacrebleu}}
  ne-lstm:
    dataset: flores-ne-en-separate
    model: bilstm
    objective: *unsmoothed
    paper: {scale: spaces, bleu: 0.73}
  ne-lstm-mrt40:
    {init: ne-lstm, objective: thesis-mrt, epochs: 40, paper: {scale: spaces, bleu: 1.10}}
  ne-lstm-alt: {like: ne-lstm, model: bilstm-alt-ne, paper: {bleu: 1.74}}
  ne-lstm-alt-mrt40: {like: ne-lstm-mrt40, init: ne-lstm-alt, paper: {bleu: 1.98}}
  ne-lstm-alt-shen: {init: ne-lstm-alt, objective: shen, paper: {scale: spaces}}

  # Kim's report.
  kim-128: {dataset: iwslt14-words, model: kim-128, objective: *unsmoothed}
  kim-512: {like: kim-128, model: kim-512}
  kim-attention: {like: kim-128, model: kim-attention}
  kim-mixer: {like: kim-attention, objective: mixer, steps: 250000}

objectives:
  shen:
    kind: mrt
    samples: 8
    defaults: {steps: 10000, batch_tokens: 2048, lr: 1.0e-5, max_length: 100, validate_every: 500}

datasets:
  demo:
    source: de
    target: en
    train:
      format: gettext
      plurals: false
      downloads:
        - django-5.2.20-py3-none-any.whl
        - pretix-2026.8.0-py3-none-any.whl
        - wagtail-8.1.1-py3-none-any.whl
    valid: {hold_out: 300}
    tests: {test: {hold_out: 500}}
    tokenizer: none
    clean: {max_length: 60}
    subwords: {size: 2000}

  iwslt14:
    source: de
    target: en
    train: {format: iwslt, downloads: [de-en.tgz], parts: [train]}
    valid: {every: 23}
    tests:
      test:
        format: iwslt
        downloads: [de-en.tgz]
        parts: [TED.dev2010, TEDX.dev2012, TED.tst2010, TED.tst2011, TED.tst2012]
    tokenizer: moses
    escape: true
    lowercase: true
    clean: {max_length: 175, max_ratio: 1.5}
    subwords: {kind: subword-nmt, size: 10000, shared_vocabulary: false}
    published_sizes: {train: 160239, valid: 7283, test-test: 6750}
  iwslt14-en-de: {like: iwslt14, source: en, target: de}

  iwslt14-words:
    source: de
    target: en
    train: {format: iwslt, downloads: [de-en.tgz], parts: [train]}
    valid: {format: iwslt, downloads: [de-en.tgz], parts: [TED.dev2010, TEDX.dev2012]}
    tests:
      test: {format: iwslt, downloads: [de-en.tgz], parts: [TED.tst2010, TED.tst2011, TED.tst2012]}
    tokenizer: moses
    escape: true
    lowercase: true
    clean: {max_length: 175, max_ratio: 1.5}
    subwords: {kind: words, joint: false, min_count: 3}

  flores-ne-en:
    source: ne
    target: en
    train:
      - format: opus
        downloads:
          - GNOME.en-ne.txt.zip
          - Ubuntu.en-ne.txt.zip
          - KDE4.en-ne.txt.zip
          - GlobalVoices.en-ne.txt.zip
      - format: bible
        downloads: [bible-corpus-1.2.1.tar.gz]
        parts: ["ne:Nepali", "en:English", "en:English-WEB"]
      - format: treebank
        optional: true
        downloads:
          - NepaliTaggedCorpus.zip
          - nepali-penn-treebank.en.patch
          - nepali-penn-treebank.ne.patch
    valid: {format: flores, downloads: [wikipedia_en_ne_si_test_sets.tgz], parts: [dev]}
    tests:
      devtest: {format: flores, downloads: [wikipedia_en_ne_si_test_sets.tgz], parts: [devtest]}
    tokenizer: {ne: indic, en: none}
    clean: {max_length: null, max_ratio: null}  # a run's max_length keeps 250 pieces at most
    subwords: {kind: sentencepiece, size: 5000, nfkc: true}
    published_sizes: {train: 494878, valid: 2559, test-devtest: 2835}
  flores-ne-en-separate: {like: flores-ne-en, subwords: {shared_vocabulary: false}}

# Each is named by its file name, which is also its name in `mirror`. Several addresses are
# tried in order.
downloads:
  django-5.2.20-py3-none-any.whl:
    pip: django==5.2.20
    sha256: 3b06f7a4843dea6bc14e33daf2044a40dc6df8c2105765ea03a29c64b61be0e0
  pretix-2026.8.0-py3-none-any.whl:
    pip: pretix==2026.8.0
    sha256: a78932e698778d873530d67f25a57c28d1c09b1bfb1a22ec817c00d90397db85
  wagtail-8.1.1-py3-none-any.whl:
    pip: wagtail==8.1.1
    sha256: 2b6bc059592cfde14da32a1be5112e7c796510e193d4b7cd252db04a142a2055
  de-en.tgz:
    url: https://dl.fbaipublicfiles.com/fairseq/data/iwslt14/de-en.tgz
    sha256: 2c0e4d19e99384ffc7a395d6639297f98fd86a424b02a2ac1f52cd1ff85cf275
  wikipedia_en_ne_si_test_sets.tgz:
    url:
      - https://github.com/facebookresearch/flores/raw/3f26fb0757fdb89f98dfdfe6d2fc07a40fcb8592/previous_releases/floresv1/data/wikipedia_en_ne_si_test_sets.tgz
      - https://github.com/facebookresearch/flores/raw/main/previous_releases/floresv1/data/wikipedia_en_ne_si_test_sets.tgz
    sha256: 7a0245bb29fd03b46a1129831c183dfba0efc8452a9739d962759f25141aa648
  GNOME.en-ne.txt.zip:
    url: https://object.pouta.csc.fi/OPUS-GNOME/v1/moses/en-ne.txt.zip
  Ubuntu.en-ne.txt.zip:
    url: https://object.pouta.csc.fi/OPUS-Ubuntu/v14.10/moses/en-ne.txt.zip
  KDE4.en-ne.txt.zip:
    url: https://object.pouta.csc.fi/OPUS-KDE4/v2/moses/en-ne.txt.zip
  GlobalVoices.en-ne.txt.zip:
    url: https://object.pouta.csc.fi/OPUS-GlobalVoices/v2018q4/moses/en-ne.txt.zip
  bible-corpus-1.2.1.tar.gz:
    url: https://github.com/christos-c/bible-corpus/archive/v1.2.1.tar.gz
  NepaliTaggedCorpus.zip:
    url: http://www.cle.org.pk/Downloads/ling_resources/parallelcorpus/NepaliTaggedCorpus.zip
  nepali-penn-treebank.en.patch:
    url: https://dl.fbaipublicfiles.com/fairseq/data/nepali-penn-treebank.en.patch
  nepali-penn-treebank.ne.patch:
    url: https://dl.fbaipublicfiles.com/fairseq/data/nepali-penn-treebank.ne.patch
