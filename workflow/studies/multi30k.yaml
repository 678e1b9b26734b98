# MLE, MRT and more MLE on Multi30k, German to English.

studies:
  multi30k:
    runs: [multi30k-mle, multi30k-mrt, multi30k-more-mle]

runs:
  multi30k-mle: {dataset: multi30k, model: transformer-tiny, objective: mle, steps: 2000}
  multi30k-mrt: {init: multi30k-mle, objective: mrt, steps: 400}
  multi30k-more-mle: {like: multi30k-mrt, objective: mle}

datasets:
  multi30k:
    source: de
    target: en
    train: {downloads: [train.de.gz, train.en.gz]}
    valid: {downloads: [val.de.gz, val.en.gz]}
    tests:
      test2016: {downloads: [test_2016_flickr.de.gz, test_2016_flickr.en.gz]}
    subwords: {kind: sentencepiece, size: 4000}
    published_sizes: {train: 29000, valid: 1014, test-test2016: 1000}

downloads:
  train.de.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.de.gz
    sha256: 726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6
  train.en.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.en.gz
    sha256: d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f
  val.de.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.de.gz
    sha256: f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a
  val.en.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.en.gz
    sha256: 14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28
  test_2016_flickr.de.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.de.gz
    sha256: 9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8
  test_2016_flickr.en.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.en.gz
    sha256: 611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9
