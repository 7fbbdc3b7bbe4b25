// gzip's CRC-32 of stretches of bytes.
//
// The CRC of A followed by B is CRC(A) * x^(8 |B|) + CRC(B), as polynomials over GF(2). So each
// lane sums its own bytes, multiplies by the power for the bytes that follow, and adds its share.
#include "block.cuh"

constexpr u32 CRC_THREADS = 256;
// The polynomial of CRC-32, with its bits reversed: the highest stands for x^0.
constexpr u32 POLYNOMIAL = 0xEDB88320u;

// A warp's part of a stretch.
struct CrcPiece {
  u64 start;
  // The bytes of the stretch after this piece.
  u64 following;
  u32 length;
  u32 stretch;
};

__host__ __device__ constexpr u32 times_x(u32 value) {
  return value >> 1 ^ (value & 1 ? POLYNOMIAL : 0);
}

__host__ __device__ constexpr u32 product(u32 left, u32 right) {
  u32 sum = 0;
  for (; left != 0; left <<= 1) {
    sum ^= left >> 31 ? right : 0;
    right = times_x(right);
  }
  return sum;
}

// Entry i is x^(8 * 2^i).
struct Powers {
  u32 of_bytes[64];
};

constexpr Powers make_powers() {
  Powers powers{{1u << 23}};
  for (u32 bit = 1; bit < 64; bit++)
    powers.of_bytes[bit] = product(powers.of_bytes[bit - 1], powers.of_bytes[bit - 1]);
  return powers;
}

__constant__ const Powers POWERS = make_powers();

// Adds each piece's share to the CRC of its stretch, which starts as 0.
KERNEL __launch_bounds__(CRC_THREADS)
    crc_pieces(const u8 *bytes, const CrcPiece *pieces, u32 count, u32 *crcs) {
  // What a byte becomes after itself and 0 to 3 more bytes.
  __shared__ u32 tables[4][256];
  u32 entry = threadIdx.x;
  for (u32 later = 0; later < 4; later++) {
    for (u32 bit = 0; bit < 8; bit++)
      entry = times_x(entry);
    tables[later][threadIdx.x] = entry;
  }
  __syncthreads();
  u32 index = thread_index() / WARP;
  if (index >= count)
    return;

  CrcPiece piece = pieces[index];
  u32 share = (piece.length + 1023) / 1024 * 32;
  u32 own_end = min((lane() + 1) * share, piece.length);
  const u8 *at = bytes + piece.start + min(lane() * share, piece.length);
  const u8 *end = bytes + piece.start + own_end;
  u32 crc = ~0u;
  auto add_byte = [&](u8 byte) { crc = crc >> 8 ^ tables[0][u8(crc) ^ byte]; };
  while (at < end && u64(at) % 32 != 0)
    add_byte(*at++);
  for (; end - at >= 32; at += 32) {
    auto vectors = reinterpret_cast<const Vector<u32> *>(at);
    Vector<u32> halves[2] = {vectors[0], vectors[1]};
#pragma unroll
    for (u32 word = 0; word < 8; word++) {
      crc ^= halves[word / 4].items[word % 4];
      crc = tables[3][u8(crc)] ^ tables[2][u8(crc >> 8)] ^ tables[1][u8(crc >> 16)] ^
            tables[0][crc >> 24];
    }
  }
  while (at < end)
    add_byte(*at++);

  crc = ~crc;
  u64 following = piece.following + (piece.length - own_end);
  for (u32 bit = 0; following != 0; bit++, following >>= 1)
    if (following & 1)
      crc = product(POWERS.of_bytes[bit], crc);
  for (u32 distance = WARP / 2; distance > 0; distance /= 2)
    crc ^= __shfl_xor_sync(ALL_LANES, crc, distance);
  if (lane() == 0)
    atomicXor(&crcs[piece.stretch], crc);
}
