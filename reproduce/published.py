"""The papers' own figures, in percent."""

# Franco-Salvador et al. (2017), Table 2, by trait and method, for ar, en, pt and es.
_DAN_TABLE_2 = {
    "variety": {
        "random": (25.0, 16.7, 50.0, 14.3),
        "bow-forest": (71.2, 59.4, 88.7, 75.1),
        "skipgram-lr": (73.0, 62.4, 98.6, 80.6),
        "subword-lr": (70.7, 68.3, 98.5, 79.6),
        "dan": (80.6, 76.5, 98.9, 91.0),
    },
    "gender": {
        "random": (50.0, 50.0, 50.0, 50.0),
        "bow-forest": (66.4, 66.7, 71.0, 63.4),
        "skipgram-lr": (71.2, 78.4, 76.5, 73.3),
        "subword-lr": (73.7, 78.8, 72.6, 74.5),
        "dan": (74.5, 80.8, 78.8, 75.5),
    },
}
_DAN_TABLE_3 = {
    "variety": (76.6, 75.9, 97.9, 90.0),
    "gender": (73.0, 79.6, 76.9, 77.2),
    "joint": (56.9, 60.5, 75.3, 70.2),
}
_LANGUAGES = ("ar", "en", "pt", "es")

# Wu et al. (2019), Tables 2 and 3: accuracy with 10%, 50% and 100% of the training users.
HURA_ACCURACY = {
    "age_group": {
        "svm": (32.92, 36.33, 39.59),
        "lr": (34.25, 37.70, 40.68),
        "lasso": (31.45, 34.10, 37.34),
        "fasttext": (32.56, 35.94, 39.32),
        "cnn": (35.68, 38.72, 41.34),
        "lstm": (34.97, 38.29, 40.73),
        "han": (36.89, 40.04, 42.17),
        "hura": (38.57, 42.58, 44.42),
    },
    "gender": {
        "svm": (60.76, 62.40, 63.53),
        "lr": (61.43, 62.93, 63.67),
        "lasso": (57.49, 60.05, 61.47),
        "fasttext": (60.79, 61.94, 63.39),
        "cnn": (64.45, 67.21, 68.66),
        "lstm": (64.02, 66.74, 68.43),
        "han": (64.94, 68.37, 69.85),
        "hura": (66.70, 69.94, 71.14),
    },
}


def dan_crossval(trait: str, method: str, lang: str) -> float:
    return _DAN_TABLE_2[trait][method][_LANGUAGES.index(lang)]


def dan_test(measure: str, lang: str) -> float:
    return _DAN_TABLE_3[measure][_LANGUAGES.index(lang)]
