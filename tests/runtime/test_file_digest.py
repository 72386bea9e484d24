"""A file's digest, against hashlib."""

import hashlib
from unittest.mock import Mock

import pytest

from fraudlab.runtime.digest import file_sha256


def test_a_file_that_could_not_be_read_once_is_read_again(tmp_path, monkeypatch):
    (file := tmp_path / "vectors.npy").write_bytes(b"abc")
    with monkeypatch.context() as patch:
        patch.setattr(hashlib, "file_digest", Mock(side_effect=OSError("too many open files")))
        with pytest.raises(OSError, match="too many"):
            file_sha256(file)
    assert file_sha256(file) == hashlib.sha256(b"abc").digest()
