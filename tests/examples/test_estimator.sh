#!/usr/bin/env bash
# The estimator's hyperparameters and channels become a local job, whose log its metric definitions must match.
# shellcheck source=tests/examples/examples.sh
source tests/examples/examples.sh

# Version 2 of the SDK sends each hyperparameter as its str().
mkdir -p sdk/sagemaker
touch sdk/sagemaker/__init__.py
cat >sdk/sagemaker/estimator.py <<'END'
import json, os, re, shutil, subprocess

class Estimator:
    def __init__(self, **settings):
        self.__dict__.update(settings, model_data="ml/model")
        assert self.use_spot_instances and self.checkpoint_s3_uri and self.max_wait >= self.max_run

    def fit(self, channels):
        for name, folder in channels.items():
            shutil.copytree(folder, f"ml/input/data/{name}")
        os.makedirs("ml/input/config")
        for name, value in {"hyperparameters": {k: str(v) for k, v in self.hyperparameters.items()},
                            "checkpointconfig": {"LocalPath": os.path.abspath(self.checkpoint_s3_uri)}}.items():
            with open(f"ml/input/config/{name}.json", "w") as file:
                json.dump(value, file)
        job = subprocess.run([os.environ["FERRY"], "train"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        print(job.stdout)
        job.check_returncode()
        for metric in self.metric_definitions:
            values = [float(value) for value in re.findall(metric["Regex"], job.stdout)]
            print("metric", metric["Name"], len(values), values[-1], json.dumps(metric))
END

mkdir -p bucket/{train,validation,checkpoints}
cp data.src bucket/train/corpus.en
cp data.tgt bucket/train/corpus.de
cp valid.src bucket/validation/corpus.en
cp valid.tgt bucket/validation/corpus.de
export FERRY PYTHONPATH=$here/sdk
succeeds python3 "$examples/estimator.py" image role bucket/ train_steps=4 report_every=2 valid_steps=2 batch_size=50 \
    threads=1 gpu=-1 layers=1
mv err log
lacks log "is not used"
equal "$(awk '$1 == "metric" { print $3 }' log | xargs)" "2 2 2 2 2"
# The log line has six digits, and the metric nine.
equal "$(awk '/Validation perplexity/ { logged = $NF } $2 == "valid_perplexity" { printf "%.4f", $4 / logged }' log)" 1.0000
ok metrics
equal "$(sed -n 's/^metric [^{]*//p' log | jq -s --slurpfile all out '. - $all[0]')" "[]"
equal "$(steps_in bucket/checkpoints | awk '{ print $NF }')" 4
ok translate -model ml/model/model.pt -src valid.src -beam_size 1 -max_length 2 -threads 1
equal "$(wc -l <pred.txt)" 40
