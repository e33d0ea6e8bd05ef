"""Every compression that Skippr reads, by the extension that goes with it."""

import bz2
import gzip
import lzma
import struct
import zlib

import pyarrow as pa


def squeeze(codec, data):
    return pa.compress(data, codec, asbytes=True)


def pieces(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


def masked_crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def snappy_frames(data):
    """Compressed and stored chunks in turn, with padding between them."""

    def chunk(kind, body):
        return struct.pack("<I", kind | len(body) << 8) + body

    framed = chunk(0xFF, b"sNaPpY")
    for n, piece in enumerate(pieces(data, 5000)):
        framed += chunk(
            n % 2, masked_crc32c(piece) + (piece if n % 2 else squeeze("snappy", piece))
        )
        framed += chunk(0xFE, b"\0\0")
    return framed


def hadoop_blocks(codec, data):
    """Each block in several parts, as Hadoop writes one that outgrows its buffer."""
    framed = b""
    for block in pieces(data, 9000):
        parts = [squeeze(codec, part) for part in pieces(block, 4000)]
        framed += struct.pack(">I", len(block))
        framed += b"".join(struct.pack(">I", len(part)) + part for part in parts)
    return framed


COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "zst": lambda data: squeeze("zstd", data),
    "xz": lzma.compress,
    "lz4": lambda data: squeeze("lz4", data),
    "sz": snappy_frames,
    "deflate": zlib.compress,
    "snappy": lambda data: hadoop_blocks("snappy", data),
    "hadoop.lz4": lambda data: hadoop_blocks("lz4_raw", data),
}
