MB = 1024 * 1024

LARGEST_FILE = 50 * MB
LARGEST_UNPACKED = 200 * MB
"""What a Word file, or the streams of a PDF, may unpack to."""
LARGEST_PAGE = 10 * MB
"""What one page of a PDF may unpack to, apart from its pictures. Parsing takes many times this in memory."""
LONGEST_TEXT = 5_000_000
"""Characters in one document."""
LONGEST_SOURCE = 400
