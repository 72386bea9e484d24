"""The detectors' names and what each does. Free of heavy imports, for the command line's sake."""

METHODS = {
    "default": "Habits (default)",
    "bayes": "Naive Bayes",
    "lzw": "LZW dictionary",
    "rolling": "Rolling LZW ensemble",
    "consensus": "AdaBoost, consensus",
    "synthetic": "AdaBoost, synthetic",
    "feedback": "AdaBoost, feedback",
}
FALSE_ALARMS = 0.01
MODELS = 4
