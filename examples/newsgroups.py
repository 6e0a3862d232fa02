"""TF-IDF into logistic regression on four of the 20 Newsgroups (Ken Lang's collection)."""

from sklearn.datasets import fetch_20newsgroups
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

CATEGORIES = ["sci.med", "sci.space", "rec.autos", "talk.politics.guns"]
VECTORIZER = {
    "ngram_range": (1, 2),
    "stop_words": "english",
    "lowercase": True,
    "sublinear_tf": True,
    "min_df": 2,
}


def score(**overrides):
    """The published setup: five folds in the posts' own order, so there is no seed."""
    return cross_validate(overrides, folds=5)


def score_shuffled(seed, categories=CATEGORIES, posts=None, **overrides):
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    return cross_validate(overrides, folds, categories, posts)


def cross_validate(overrides, folds, categories=CATEGORIES, posts=None):
    data = fetch_20newsgroups(
        subset="train",
        categories=categories,
        remove=("headers", "footers", "quotes"),
        random_state=0,
    )
    model = make_pipeline(
        TfidfVectorizer(**VECTORIZER | overrides), LogisticRegression(max_iter=2000)
    )
    return cross_val_score(model, data.data[:posts], data.target[:posts], cv=folds).mean()
