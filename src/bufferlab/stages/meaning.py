"""Hashes code by what it does, so that an edit of a comment or a docstring changes nothing."""

import ast
import io
import tokenize

from bufferlab.base.files import digest_of


def digest_of_python(source: str) -> str:
    """Goes by the lines, because the dump of a syntax tree differs between Python's versions."""
    lines = source.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT:
            row, column = token.start
            lines[row - 1] = lines[row - 1][:column]
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Expr(ast.Constant(str()), lineno=first, end_lineno=int(last)):
                lines[first - 1 : last] = [""] * (last - first + 1)
    return digest_of([line.rstrip() for line in lines if line.strip()])
