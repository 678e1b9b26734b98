# t5-small, adapted to customer-service chat with LoRA.

studies:
  chat:
    runs: [chat-t5, chat-t5-lora]
    tests: [ntrex]
    pool: false
    names: {chat-t5: t5-small, chat-t5-lora: t5-small adapted by MLE}
    note: Greetings repeat, so some chat test sources are also in the training text.

runs:
  chat-t5:
    dataset: chat
    pretrained: google-t5/t5-small
    revision: df1b051c49625cf57a3d0d8d3863ed4d13564fe4
    steps: 0
    decode: {beam: 1}
  chat-t5-lora: {init: chat-t5, objective: mle, lora: 16, steps: 150}

datasets:
  chat:  # customer service, from BConTrasT
    source: en
    target: de
    train: {format: chat, downloads: [train.json]}
    valid: {format: chat, downloads: [dev.json]}
    tests:
      chat: {format: chat, downloads: [test1_corpus-with_gold_references.json]}
  ntrex:  # only a test set, for a study's `tests`
    source: en
    target: de
    tests:
      news:
        downloads: [newstest2019-src.eng.txt, newstest2019-ref.deu.txt]
        languages: [en, de]

downloads:
  train.json:
    url: https://github.com/Unbabel/BConTrasT/raw/96f33050c704eea1c10da6e8effcfb5495539e74/train.json
    sha256: 9bfef7e7f7cf4f80dd766ed1396e80e5b3535b71bc8052e0b9adcbf753f40a4d
  dev.json:
    url: https://github.com/Unbabel/BConTrasT/raw/96f33050c704eea1c10da6e8effcfb5495539e74/dev.json
    sha256: b4b001dd093b5b1719d83bd2b6ad367bb7ed2c2793feb4ce751c3d1ff4485f72
  test1_corpus-with_gold_references.json:
    url: https://github.com/Unbabel/BConTrasT/raw/96f33050c704eea1c10da6e8effcfb5495539e74/test1_corpus-with_gold_references.json
    sha256: fc07d22a8fee7172539e8cb3f83bee7eb0ebc949d0d4abae11e0791ff0c2f2a8
  newstest2019-src.eng.txt:
    url: https://github.com/MicrosoftTranslator/NTREX/raw/8561f6a622db9edad1217683e5c83daefd8bb2bf/NTREX-128/newstest2019-src.eng.txt
    sha256: 389e8f5796c66db4f646dfad33e1ec622d74767af5ef112b42a1f2cd814df3cc
  newstest2019-ref.deu.txt:
    url: https://github.com/MicrosoftTranslator/NTREX/raw/8561f6a622db9edad1217683e5c83daefd8bb2bf/NTREX-128/newstest2019-ref.deu.txt
    sha256: 259d7406a07b63e6b5b9c4a22fb76b85e2578a3fa0a4e541a50f4f7348e5c1b2
