"""OCR: finds the lines on a page's pixels, and reads them, with the PP-OCRv6 models that RapidOCR ships."""

VERSION = "PP-OCRv6 small, 1"  # change it with any change to what is read, and each page is read again
LANGUAGES = "Chinese, Japanese, English and other languages in the Latin alphabet"
