import os

CONFIG = {
    "news": {"key": "news", "source": os.getenv("NEWS_MODEL", "small")},
    "filings": {"key": "filings", "source": os.getenv("FILINGS_DIR", "data")},
    "timeout": float(os.getenv("TIMEOUT", "30")),
}
