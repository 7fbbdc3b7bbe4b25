// Decides which stretches of a slab are regular FASTQ or FASTA. It never says what is wrong with
// the others: those go to the host's parser.
//
// Each file's text is divided evenly into *cells*. A block finds where its cell's records or lines
// begin and end, without regard to any other cell, and checks them.
#include "lines.cuh"

constexpr u32 CELL_THREADS = 256;

struct Cell {
  u32 start, end;
  // Where its file's text ends in this slab.
  u32 text_end;
  u32 is_fastq;
  // Whether its file starts here, and not in an earlier cell or slab.
  u32 starts_file;
};

struct ParseLimits {
  u32 header, read;
  // A FASTA line is cut if it goes on for more than this. No cell is longer.
  u32 cell;
};

// What lies at the edge of a stretch.
constexpr u32 SEAM_RECORD = 0;
constexpr u32 SEAM_SEQUENCE_LINE = 1;
constexpr u32 SEAM_MID_LINE = 2;

struct Edge {
  u32 offset, line, seam;
  // What the regular lines of the slab have yielded up to here.
  u32 positions, rows, header_bytes;
  // The bytes of the longest FASTQ record in the stretch that ends here.
  u32 longest_record;
};

// The text that a cell has found to be regular, which is empty if the cell is not.
struct RegularStretch {
  Edge from, to;
};

// The first line that certainly starts at or after this byte. A slab may begin in mid-line.
__device__ inline u32 line_from(const Lines &lines, u32 offset, bool starts_file) {
  u32 line = lines.line_at(offset);
  return lines.starts[line] == offset && (offset > 0 || starts_file) ? line : line + 1;
}

__device__ inline bool is_header(const Lines &lines, u32 line, u8 mark, ParseLimits limits) {
  return lines.begins_with(line, mark) && !(lines.flags[line] & STRAY_CR) &&
         lines.length(line) - 1 <= limits.header;
}

// Whether four whole lines from this one on are a record.
__device__ inline bool is_record(const Lines &lines, u32 line, ParseLimits limits) {
  return line + 4 < lines.count && is_header(lines, line, '@', limits) &&
         !(lines.flags[line + 1] & NOT_SEQUENCE) && is_header(lines, line + 2, '+', limits) &&
         !(lines.flags[line + 3] & NOT_QUALITIES) &&
         lines.length(line + 1) == lines.length(line + 3) && lines.length(line + 1) <= limits.read;
}

// The records whose headers start in the cell.
__device__ RegularStretch check_fastq(const Lines &lines, Cell cell, ParseLimits limits,
                                      u64 *yields, u32 *header_sizes) {
  u32 first = line_from(lines, cell.start, cell.starts_file);
  u32 end = line_from(lines, cell.end, false);
  u32 whole_end = lines.line_at(cell.text_end);
  // Only a quality line can pass for a header inside a record. Passing it over keeps the stretches
  // of two cells from overlapping.
  auto is_first = [&](u32 line) {
    return is_record(lines, line, limits) && !(line >= 3 && is_record(lines, line - 3, limits));
  };
  for (u32 tries = 1; tries < 4 && first < end && !is_first(first); tries++)
    first++;
  if (first >= min(end, whole_end) || !is_first(first))
    return {};
  end = first + 4 * min((end - first + 3) / 4, (whole_end - first) / 4);

  __shared__ u32 longest;
  if (threadIdx.x == 0)
    longest = 0;
  bool is_odd = false;
  for (u32 line = first + 4 * threadIdx.x; line < end; line += 4 * CELL_THREADS)
    is_odd |= !is_record(lines, line, limits);
  if (__syncthreads_or(is_odd))
    return {};
  for (u32 line = first + 4 * threadIdx.x; line < end; line += 4 * CELL_THREADS) {
    atomicMax(&longest, lines.starts[line + 4] - lines.starts[line]);
    yields[line] = HEADER_YIELD;
    yields[line + 1] = lines.length(line + 1);
    if (header_sizes != nullptr)
      header_sizes[line] = lines.length(line) - 1;
  }
  __syncthreads();
  Edge to{lines.starts[end], end, SEAM_RECORD};
  to.longest_record = longest;
  return {{lines.starts[first], first, SEAM_RECORD}, to};
}

__device__ inline Edge edge_before(const Lines &lines, u32 line, u32 text_end) {
  u32 offset = lines.starts[line];
  bool is_record = offset < text_end && lines.text[offset] == '>';
  return {offset, line, is_record ? SEAM_RECORD : SEAM_SEQUENCE_LINE};
}

// The next line's start if that is near, and otherwise this very byte.
__device__ inline Edge fasta_edge(const Lines &lines, u32 offset, bool starts_file, u32 text_end,
                                  ParseLimits limits) {
  u32 line = line_from(lines, offset, starts_file);
  if (lines.starts[line] <= min(offset + limits.cell, text_end))
    return edge_before(lines, line, text_end);
  return {offset, line - 1, SEAM_MID_LINE};
}

// The last line's start if that is in the cell. A longer line leaves its last byte to the host,
// which alone can tell whether an LF follows a CR.
__device__ inline Edge last_fasta_edge(const Lines &lines, Cell cell) {
  u32 line = lines.line_at(cell.text_end);
  if (lines.starts[line] >= cell.start)
    return edge_before(lines, line, cell.text_end);
  return {cell.text_end - 1, line, SEAM_MID_LINE};
}

__device__ RegularStretch check_fasta(const Lines &lines, Cell cell, ParseLimits limits,
                                      u64 *yields, u32 *header_sizes) {
  Edge from = fasta_edge(lines, cell.start, cell.starts_file, cell.text_end, limits);
  Edge to = cell.end == cell.text_end ? last_fasta_edge(lines, cell)
                                      : fasta_edge(lines, cell.end, false, cell.text_end, limits);
  if (from.offset >= to.offset || (cell.starts_file && from.seam != SEAM_RECORD))
    return {};
  u32 end = to.line + (to.seam == SEAM_MID_LINE);
  auto is_whole_header = [&](u32 line) {
    bool is_cut = (line == from.line && from.seam == SEAM_MID_LINE) || line == to.line;
    return !is_cut && is_header(lines, line, '>', limits);
  };

  bool is_odd = false;
  for (u32 line = from.line + threadIdx.x; line < end; line += CELL_THREADS)
    is_odd |= (lines.flags[line] & NOT_SEQUENCE) && !is_whole_header(line);
  if (__syncthreads_or(is_odd))
    return {};
  // The cells that share a long line all write the same for it.
  for (u32 line = from.line + threadIdx.x; line < end; line += CELL_THREADS) {
    bool is_sequence = !(lines.flags[line] & NOT_SEQUENCE);
    yields[line] = is_sequence ? lines.length(line) : HEADER_YIELD;
    if (header_sizes != nullptr && !is_sequence)
      header_sizes[line] = lines.length(line) - 1;
  }
  return {from, to};
}

// A block a cell. `yields` and, if they are wanted, `header_sizes` have a 0 for each line at first.
KERNEL __launch_bounds__(CELL_THREADS)
    check_cells(const u8 *text, const u32 *starts, const u8 *flags, u32 line_count,
                const Cell *cells, ParseLimits limits, u64 *yields, u32 *header_sizes,
                RegularStretch *stretches) {
  Lines lines{text, starts, flags, line_count};
  Cell cell = cells[blockIdx.x];
  RegularStretch stretch = cell.is_fastq ? check_fastq(lines, cell, limits, yields, header_sizes)
                                         : check_fasta(lines, cell, limits, yields, header_sizes);
  if (threadIdx.x == 0)
    stretches[blockIdx.x] = stretch;
}

// A thread an edge, once the yields and the header sizes are exclusive sums.
KERNEL total_edges(const u32 *starts, const u64 *yields, const u32 *header_sizes, Edge *edges,
                   u32 count) {
  if (u32 index = thread_index(); index < count) {
    Edge &edge = edges[index];
    edge.positions = positions_of(yields[edge.line]) + edge.offset - starts[edge.line];
    edge.rows = rows_of(yields[edge.line]);
    edge.header_bytes = header_sizes != nullptr ? header_sizes[edge.line] : 0;
  }
}
