"""Which of InnoDB's segments owns each extent of a file. MariaDB's fsp0fsp.h has the format."""

from bufferlab.engines.own_work import PIECE

_FIRST_DESCRIPTOR, _BEFORE_THE_BITMAP = 150, 24
_OWNED = 4


def segments_in(descriptors: bytes, pieces: int, page_size: int) -> list[list[int]]:
    """Gives each segment's pieces. One that is free, or that several share, stands alone.

    `descriptors` are the pages that describe the extents: one in every `page_size` pages.
    """
    extent_pages = max(64, PIECE // page_size)
    size, on_a_page = _BEFORE_THE_BITMAP + extent_pages // 4, page_size // extent_pages
    owners: dict[int, list[int]] = {}
    for piece in range(pieces):
        page, index = divmod(piece * PIECE // page_size // extent_pages, on_a_page)
        at = page * page_size + _FIRST_DESCRIPTOR + index * size
        segment, state = descriptors[at : at + 8], descriptors[at + 20 : at + 24]
        owner = int.from_bytes(segment) if int.from_bytes(state) == _OWNED else -1 - piece
        owners.setdefault(owner, []).append(piece)
    return list(owners.values())
