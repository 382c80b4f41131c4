"""OCR: finds the lines on a page's pixels, and reads them, with the PP-OCRv6 models that RapidOCR ships."""

VERSION = "PP-OCRv6 small, 1"  # Change this whenever OCR's output changes, so that every scan is read again.
LANGUAGES = "Chinese, Japanese, English and other languages in the Latin alphabet"
CORES_PER_PAGE = 2  # A worker that reads a page takes 350 MB, so two cores share one.
