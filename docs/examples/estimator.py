"""Trains with ferry on SageMaker's spot instances. It needs `pip install 'sagemaker<3'`, and has never run on AWS."""

import argparse

from sagemaker.estimator import Estimator

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("image", help="ferry's image in ECR")
parser.add_argument("role", help="the ARN of a SageMaker execution role")
parser.add_argument("folder", help="s3://BUCKET/PATH, whose train/ and validation/ each hold a .en and a .de file")
parser.add_argument("options", nargs="*", metavar="NAME=VALUE", help="more hyperparameters")
arguments = parser.parse_args()
folder = arguments.folder.rstrip("/")

# `ferry metrics` lists the others.
METRICS = ["train_loss", "learning_rate", "target_tokens_per_second", "valid_perplexity", "valid_accuracy"]
DAY = 24 * 60 * 60

estimator = Estimator(
    image_uri=arguments.image,
    role=arguments.role,
    instance_type="ml.g4dn.xlarge",
    instance_count=1,
    hyperparameters={
        "src_lang": "en",
        "tgt_lang": "de",
        "subword_size": 8000,
        "share_vocab": True,
        "preset": "tiny",
        "keep_checkpoint": 2,
        **dict(option.split("=", 1) for option in arguments.options),
    },
    metric_definitions=[{"Name": name, "Regex": f"{name}=([-+0-9.eE]+);"} for name in METRICS],
    use_spot_instances=True,
    max_run=DAY,
    max_wait=2 * DAY,  # training, and waiting for a machine
    checkpoint_s3_uri=f"{folder}/checkpoints",  # an interrupted job continues from these, and so does the next job
    output_path=f"{folder}/output",
)
estimator.fit({"train": f"{folder}/train/", "validation": f"{folder}/validation/"})
print(f"The model is in {estimator.model_data}")
