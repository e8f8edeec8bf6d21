"""The words for symbols and abbreviations. Alternatives are separated by |, the likeliest first."""

CURRENCIES = "$€£¥₹₩₽"

# The names of % $ € £ ¥ & + and °, in that order.
_SYMBOLS = {
    "ar": "بالمئة, دولار, يورو, جنيه, ين, و, زائد, درجة",
    "de": "prozent, dollar, euro, pfund, yen, und, plus, grad",
    "en": "percent, dollars|dollar, euros|euro, pounds|pound, yen, and, plus, degrees",
    "es": "por ciento, dólares, euros, libras, yenes, y, más, grados",
    "fr": "pour cent, dollars, euros, livres, yens, et, plus, degrés",
    "hi": "प्रतिशत, डॉलर, यूरो, पाउंड, येन, और, प्लस, डिग्री",
    "it": "per cento, dollari, euro, sterline, yen, e, più, gradi",
    "ja": "パーセント, ドル, ユーロ, ポンド, 円, アンド, プラス, 度",
    "ko": "퍼센트, 달러, 유로, 파운드, 엔, 앤, 플러스, 도",
    "nl": "procent, dollar, euro, pond, yen, en, plus, graden",
    "pl": "procent, dolarów, euro, funtów, jenów, i, plus, stopni",
    "pt": "por cento, dólares, euros, libras, ienes, e, mais, graus",
    "ru": "процентов, долларов, евро, фунтов, иен, и, плюс, градусов",
    "th": "เปอร์เซ็นต์, ดอลลาร์, ยูโร, ปอนด์, เยน, และ, บวก, องศา",
    "tr": "yüzde, dolar, avro, sterlin, yen, ve, artı, derece",
    "yue": "百分之, 美元, 歐元, 英鎊, 元, 同, 加, 度",
    "zh": "百分之, 美元, 欧元, 英镑, 元, 和, 加, 度",
}
# Also the stand-ins for other languages: a word of about the right length serves better than none.
_ENGLISH_SYMBOLS = {
    "₹": "rupees",
    "₩": "won",
    "₽": "roubles",
    "¢": "cents",
    "@": "at",
    "#": "number|hashtag",
    "=": "equals",
    "×": "times|by",
    "÷": "divided by",
    "−": "minus",
    "±": "plus or minus",
    "§": "section",
}

PERCENT_FIRST = frozenset({"tr", "yue", "zh"})
DECIMAL_POINT = frozenset({"ar", "bn", "en", "he", "hi", "ja", "ko", "ms", "ta", "th", "ur", "yue", "zh"})
"""Languages in which 1.250 is a fraction. In the others it is over a thousand."""

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion", "t": "trillion"}
FRACTIONS = {"1/2": "a half|one half|half", "1/4": "a quarter|one quarter", "3/4": "three quarters"}

# After a number. The metric names are close enough in most languages.
UNITS = {
    "cm": "centimeters",
    "ft": "feet|foot",
    "g": "grams|g",
    "gb": "gigabytes|gigs",
    "ghz": "gigahertz",
    "hz": "hertz",
    "kg": "kilograms|kilos",
    "khz": "kilohertz",
    "km": "kilometers|k",
    "km/h": "kilometers per hour|kilometers an hour",
    "kw": "kilowatts",
    "lb": "pounds",
    "lbs": "pounds",
    "m": "meters|million|m",
    "mb": "megabytes|megs",
    "mg": "milligrams",
    "mhz": "megahertz",
    "min": "minutes|min",
    "ml": "milliliters",
    "mm": "millimeters",
    "mph": "miles per hour|miles an hour|m p h",
    "ms": "milliseconds",
    "oz": "ounces",
    "tb": "terabytes",
    "°c": "degrees celsius|degrees",
    "°f": "degrees fahrenheit|degrees",
}

ABBREVIATIONS = {
    "de": {
        "bzw": "beziehungsweise",
        "ca": "circa",
        "d.h": "das heißt",
        "dr": "doktor",
        "nr": "nummer",
        "usw": "und so weiter",
        "z.b": "zum beispiel",
    },
    "en": {
        "approx": "approximately",
        "ave": "avenue",
        "capt": "captain",
        "dept": "department",
        "dr": "doctor|drive",
        "e.g": "for example|e g",
        "etc": "et cetera",
        "i.e": "i e|that is",
        "jr": "junior",
        "lt": "lieutenant",
        "ltd": "limited",
        "mr": "mister",
        "mrs": "missus",
        "ms": "miz",
        "mt": "mount",
        "ok": "okay",
        "prof": "professor|prof",
        "rd": "road",
        "sgt": "sergeant",
        "sr": "senior",
        "st": "saint|street",
        "vs": "versus",
        "www": "double you double you double you",
        **{month[:3]: f"{month}|{month[:3]}" for month in MONTHS if len(month) > 5},
    },
    "es": {
        "dr": "doctor",
        "dra": "doctora",
        "etc": "etcétera",
        "sr": "señor",
        "sra": "señora",
        "ud": "usted",
    },
    "fr": {"dr": "docteur", "etc": "et cetera", "mlle": "mademoiselle", "mme": "madame", "st": "saint"},
    "pt": {"dr": "doutor", "dra": "doutora", "etc": "et cetera", "sr": "senhor", "sra": "senhora"},
}


def symbol_names(symbol: str, language: str) -> list[str]:
    """Empty for a symbol that is not said."""
    names = dict(zip("%$€£¥&+°", _SYMBOLS.get(language, _SYMBOLS["en"]).split(", "), strict=True))
    name = names.get(symbol) or _ENGLISH_SYMBOLS.get(symbol)
    return name.split("|") if name else []
