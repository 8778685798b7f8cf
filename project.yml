title: "Document-level NER with a neural skip-chain CRF"
description: >-
  Fetch a corpus, convert it, train `nsr_ner` and evaluate it. To set a variable, name the project's
  folder first: `spacy project run all . --vars.corpus wikigold`. See docs/project.md.

vars:
  # sample, wikigold, conll02-nl, conll03-en, conll03-de, or a name for your own three files
  corpus: "sample"
  # A local folder that holds a known corpus. Nothing is then downloaded.
  source: ""
  # Your own corpus: its files, in any form that `spacy-nsr convert` reads, and its language
  train: ""
  dev: ""
  test: ""
  lang: ""
  # A config from configs/, by name, or the path of your own
  config: "nsr"
  # Settings to change in it, as in "training.max_steps=500 system.seed=1"
  overrides: ""
  # A pipeline's name or folder, a GloVe or fastText text file, or "glove" to download GloVe
  vectors: ""
  # Train on the development set too, to the config's last step, and keep the last weights
  train_on_dev: false
  gpu: -1
  # Runs with different names keep their own models and metrics. It also names the package.
  name: "nsr"
  version: "0.1.0"
  # For `reproduce`: which runs to train, as a pattern such as "nl-*", and how many at once
  runs: "*"
  jobs: 2
  # For `student`: raw English text, as a file or a folder, and the pipeline that labels it
  texts: ""
  teacher: "en_core_web_trf"
  # For `ready`: the folder of corpora and texts that docs/ready-models.md describes
  data: "assets/ready"

workflows:
  all:
    - fetch
    - convert
    - configure
    - train
    - evaluate
  reproduce:
    - reproduce-data
    - reproduce-runs
    - reproduce-figures
  student:
    - student-train
    - student-pack
  ready:
    - ready-teacher
    - ready-label
    - ready-train
    - ready-pack

# Which files the first three steps read follows from the variables, so `deps` cannot list them.
# These steps always run. They write the same bytes for the same input, so training is repeated
# only when something changed.
commands:
  - name: fetch
    help: "Download or copy the corpus and verify its checksum"
    script:
      - >-
        python -m scripts fetch "${vars.corpus}" --source="${vars.source}"
        --vectors="${vars.vectors}"
        --train="${vars.train}" --dev="${vars.dev}" --test="${vars.test}"

  - name: convert
    help: "Convert the corpus to .spacy files, keeping its documents and sentences"
    no_skip: true
    script:
      - >-
        python -m scripts convert "${vars.corpus}" --lang="${vars.lang}"
        --train="${vars.train}" --dev="${vars.dev}" --test="${vars.test}"
    outputs:
      - "corpus/${vars.corpus}/train.spacy"
      - "corpus/${vars.corpus}/dev.spacy"
      - "corpus/${vars.corpus}/test.spacy"

  - name: configure
    help: "Prepare the vectors and write this run's config"
    no_skip: true
    script:
      - >-
        python -m scripts configure "${vars.corpus}" --lang="${vars.lang}"
        --config="${vars.config}" --overrides="${vars.overrides}" --vectors="${vars.vectors}"
        --train-on-dev="${vars.train_on_dev}"
        --output="training/${vars.corpus}/${vars.name}/config.cfg"
    outputs:
      - "training/${vars.corpus}/${vars.name}/config.cfg"

  - name: train
    help: "Train on the training set, keeping the model that does best on the development set"
    script:
      - >-
        python -m scripts train "${vars.corpus}"
        --config="training/${vars.corpus}/${vars.name}/config.cfg" --gpu-id=${vars.gpu}
    deps:
      - "training/${vars.corpus}/${vars.name}/config.cfg"
      - "corpus/${vars.corpus}/train.spacy"
      - "corpus/${vars.corpus}/dev.spacy"
    outputs:
      - "training/${vars.corpus}/${vars.name}/model-best"

  - name: evaluate
    help: "Score the best model on the development and test sets"
    no_skip: true
    script:
      - >-
        python -m spacy_nsr evaluate "training/${vars.corpus}/${vars.name}/model-best"
        "corpus/${vars.corpus}/dev.spacy" --gpu-id ${vars.gpu}
        --output "metrics/${vars.corpus}-${vars.name}-dev.json" --force
      - >-
        python -m spacy_nsr evaluate "training/${vars.corpus}/${vars.name}/model-best"
        "corpus/${vars.corpus}/test.spacy" --gpu-id ${vars.gpu}
        --output "metrics/${vars.corpus}-${vars.name}-test.json" --force
    deps:
      - "training/${vars.corpus}/${vars.name}/model-best"
      - "corpus/${vars.corpus}/dev.spacy"
      - "corpus/${vars.corpus}/test.spacy"
    outputs:
      - "metrics/${vars.corpus}-${vars.name}-dev.json"
      - "metrics/${vars.corpus}-${vars.name}-test.json"

  - name: package
    help: "Build an installable wheel of the best model, under packages/"
    script:
      - >-
        python -m spacy package "training/${vars.corpus}/${vars.name}/model-best" packages
        --name "${vars.name}" --version "${vars.version}" --build wheel --force
    deps:
      - "training/${vars.corpus}/${vars.name}/model-best"

  - name: demo
    help: "Tag a short text with the ready-made model, and write a report to open in a browser"
    script:
      - python -m spacy_nsr report en_nsr assets/demo/match.txt --output metrics/demo.html --force

  - name: student-train
    help: "Have the teacher label the texts, and learn from it. An interrupted run goes on"
    script:
      - >-
        python -m scripts.student train "${vars.texts}" "${vars.teacher}" "${vars.vectors}"
        "training/student/${vars.name}" --overrides="${vars.overrides}"

  - name: student-pack
    help: "Write the student as a small pipeline that needs no vectors"
    script:
      - >-
        python -m scripts.student pack "training/student/${vars.name}/model-best"
        "training/student/${vars.name}/packed" --name "${vars.name}" --version "${vars.version}"

  - name: ready-teacher
    help: "Train the multilingual teacher. Like the next two steps, it goes on if interrupted"
    script:
      - python -m scripts.ready teacher "${vars.data}" training/ready

  - name: ready-label
    help: "Have the two teachers label their texts"
    script:
      - python -m scripts.ready label en "${vars.teacher}" "${vars.data}" training/ready
      - >-
        python -m scripts.ready label xx training/ready/teacher/model-best "${vars.data}"
        training/ready

  - name: ready-train
    help: "Train en_nsr and xx_nsr"
    script:
      - >-
        python -m scripts.ready train en "${vars.data}" training/ready
        --vectors="${vars.vectors}" --overrides="${vars.overrides}"
      - >-
        python -m scripts.ready train xx "${vars.data}" training/ready
        --overrides="${vars.overrides}"

  - name: ready-pack
    help: "Score them, and write them as they ship to training/ready/en_nsr and xx_nsr"
    script:
      - python -m scripts.ready pack en "${vars.data}" training/ready
      - python -m scripts.ready pack xx "${vars.data}" training/ready

  - name: reproduce-data
    help: "Fetch and convert the English and Dutch corpora, and fetch GloVe"
    script:
      - python -m scripts fetch conll03-en --source="${vars.source}" --vectors=glove
      - python -m scripts convert conll03-en
      - python -m scripts fetch conll02-nl --source="${vars.source}"
      - python -m scripts convert conll02-nl

  - name: reproduce-runs
    help: "Train or finish the runs, score them, and write the tables of docs/results.md"
    script:
      - python -m benchmarks.reproduce "${vars.runs}" --jobs ${vars.jobs}

  - name: reproduce-figures
    help: "Draw the figures of docs/results.md, and time training for its first table"
    script:
      - >-
        python -m benchmarks.figures training/benchmarks/en-dense-0/model-best
        corpus/conll03-en/dev.spacy
      - python -m benchmarks.training_speed
      - python -m benchmarks.reproduce

directories: ["metrics", "packages"]
