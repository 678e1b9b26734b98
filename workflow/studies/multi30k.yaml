# MLE, MRT and more MLE on Multi30k, German to English.

studies:
  multi30k:
    runs: [multi30k-mle, multi30k-mrt, multi30k-more-mle]

runs:
  multi30k-mle: {dataset: multi30k, model: transformer-tiny, objective: mle, steps: 2000}
  multi30k-mrt: {init: multi30k-mle, objective: mrt}
  multi30k-more-mle: {like: multi30k-mrt, objective: mle}

datasets:
  multi30k:
    source: de
    target: en
    train: {downloads: [train.de.gz, train.en.gz]}
    valid: {downloads: [val.de.gz, val.en.gz]}
    tests:
      test2016: {downloads: [test_2016_flickr.de.gz, test_2016_flickr.en.gz]}
      test2017: {downloads: [test_2017_flickr.de.gz, test_2017_flickr.en.gz]}
      test2018: {downloads: [test_2018_flickr.de.gz, test_2018_flickr.en.gz]}
      mscoco: {downloads: [test_2017_mscoco.de.gz, test_2017_mscoco.en.gz]}
    subwords: {kind: sentencepiece, size: 4000}
    published_sizes:
      {train: 29000, valid: 1014, test-test2016: 1000, test-test2017: 1000, test-test2018: 1071,
       test-mscoco: 461}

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
  test_2017_flickr.de.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2017_flickr.de.gz
    sha256: a2c89666db00c495cd8513b9d708d5a3acc205d7de312ef2bf5fb7ebc1540aee
  test_2017_flickr.en.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2017_flickr.en.gz
    sha256: 76a444ee25172e72695cddb13ae4a3bda59430617be88e0bb46b60504f054074
  test_2018_flickr.de.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2018_flickr.de.gz
    sha256: ddd0130c7d97482dc5197a02141dae8dd79f20f03586c480d675c09a32daf608
  test_2018_flickr.en.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2018_flickr.en.gz
    sha256: ef4f4844037d4c5dea75c9a8ed5fd78905967a26f67c255e230cc9780032654d
  test_2017_mscoco.de.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2017_mscoco.de.gz
    sha256: 799e4854c25d601cb6cb6be29eabe5667734c61ace2f495e03e429031a0bc338
  test_2017_mscoco.en.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2017_mscoco.en.gz
    sha256: aab300bfb4427697987e02cd0aacd44bfe8aa50456231b6474c08038bbed2b58
