"""Seeded data, and the command, for the tests."""

import subprocess
import sys

import numpy as np
from sklearn.datasets import load_digits


def runs(count, seed=0):
    """Inputs in unequal units, the values of a smooth function, and its gradients."""
    x = np.random.default_rng(seed).uniform(-1, 1, (count, 2)) * [1, 100]
    y = np.exp(x[:, 0]) + np.sin(x[:, 1] / 60)
    return x, y, np.c_[np.exp(x[:, 0]), np.cos(x[:, 1] / 60) / 60]


def rings(count, seed=0):
    """Points on two rings, and the ring of each."""
    angles, labels = np.random.default_rng(seed).uniform(0, 2 * np.pi, count), np.arange(count) % 2
    return np.c_[np.cos(angles), np.sin(angles)] * (1 + labels[:, None]), labels


def turn(x, amount):
    cosine, sine = np.cos(2.5 * amount), np.sin(2.5 * amount)
    return cosine * x + sine * x[:, ::-1] * [-1, 1]


def digits(count):
    """So many 8×8 images with their labels, and then 500 more."""
    data = load_digits()
    return data.images[:count], data.target[:count], data.images[-500:], data.target[-500:]


def command(line, folder):
    arguments = [sys.executable, "-m", "tangentprop", *line.split()]
    return subprocess.run(arguments, cwd=folder, capture_output=True, text=True, timeout=120, check=False)


def assert_close(found, wanted, tolerance):
    assert np.shape(found) == np.shape(wanted)
    assert np.abs(found - wanted).max() <= tolerance * np.abs(wanted).max()
