"""A small network on scikit-learn's digits, which needs no download."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

TRAINING_IMAGES = 400
VALIDATION_IMAGES = 500
BATCH = 32
SMOOTHING = 0.1  # of the labels


def evaluate(cfg, seed):
    images, labels = load_digits(return_X_y=True)
    train, test, train_labels, test_labels = train_test_split(
        images / 16, labels, train_size=TRAINING_IMAGES, stratify=labels, random_state=0
    )
    if cfg["centering"]:
        train, test = train - train.mean(axis=0), test - train.mean(axis=0)
    with threadpool_limits(1):  # threads only slow such small products down
        w1, b1, w2, b2 = fit(train, train_labels, cfg, seed)
    hidden = test @ w1 + b1
    right = ((hidden * gate(hidden, cfg)) @ w2 + b2).argmax(axis=1) == test_labels
    validation, rest = np.split(right, [VALIDATION_IMAGES])
    return {"accuracy": rest.mean(), "val_accuracy": validation.mean()}


def gate(hidden, cfg):
    return hidden > 0 if cfg["relu"] else 1


def fit(images, labels, cfg, seed):
    # Dropout has a stream of its own, so that variants share their start and their batches.
    rng, dropout_rng = np.random.default_rng(seed).spawn(2)
    hidden = cfg["hidden"]
    weights = [rng.normal(0, 0.18, (64, hidden)), np.zeros(hidden)]
    weights += [rng.normal(0, hidden**-0.5, (hidden, 10)), np.zeros(10)]
    velocities = [np.zeros_like(weight) for weight in weights]
    targets = np.eye(10)[labels] * (1 - SMOOTHING) + SMOOTHING / 10
    for _ in range(cfg["epochs"]):
        for batch in np.array_split(rng.permutation(len(images)), len(images) // BATCH):
            kept = dropout_rng.random((len(batch), hidden)) >= cfg["dropout"]
            mask = kept / (1 - cfg["dropout"])
            slopes = gradients(weights, images[batch], targets[batch], mask, cfg)
            for weight, velocity, slope in zip(weights, velocities, slopes, strict=True):
                velocity *= cfg["momentum"]
                velocity += slope
                weight -= cfg["learning_rate"] * velocity
    return weights


def gradients(weights, images, targets, mask, cfg):
    w1, b1, w2, b2 = weights
    hidden = images @ w1 + b1
    mask = mask * gate(hidden, cfg)
    activations = hidden * mask
    logits = activations @ w2 + b2
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    error = (odds / odds.sum(axis=1, keepdims=True) - targets) / len(images)
    hidden_error = error @ w2.T * mask
    return (
        images.T @ hidden_error,
        hidden_error.sum(axis=0),
        activations.T @ error,
        error.sum(axis=0),
    )
