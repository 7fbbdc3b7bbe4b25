//! A list on the card that grows without moving, for as long as there is room.

use bytemuck::Pod;

use super::plan::ListRoom;
use crate::error::Result;
use crate::gpu::{Buffer, Span, Stream};

/// The most bytes that are taken from the driver at a time.
const LARGEST: usize = 1 << 30;

struct Segment<T> {
    buffer: Buffer<T>,
    filled: usize,
}

pub(super) struct Segments<T> {
    room: ListRoom,
    segments: Vec<Segment<T>>,
}

impl<T: Pod> Segments<T> {
    pub fn new(room: ListRoom) -> Self {
        Self { room, segments: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.segments.iter().map(|segment| segment.filled).sum()
    }

    /// What it has taken of the card.
    pub fn bytes(&self) -> usize {
        self.segments.iter().map(|segment| segment.buffer.len() * size_of::<T>()).sum()
    }

    pub fn spans(&self) -> Vec<Span<'_, T>> {
        self.segments.iter().map(|segment| segment.buffer.span(0..segment.filled)).collect()
    }

    /// Queues copies of the items, and returns those at their end that found no room.
    pub fn append<'a>(&mut self, stream: &Stream, mut items: Span<'a, T>) -> Result<Span<'a, T>> {
        while items.len() > 0 {
            let is_full = self.segments.last().is_none_or(|last| last.filled == last.buffer.len());
            if is_full && !self.grow(stream, items.len())? {
                break;
            }
            let last = self.segments.last_mut().expect("there is a segment with room");
            let room = last.buffer.span(last.filled..last.buffer.len());
            let taken = items.len().min(room.len());
            stream.copy(items.span(0..taken), room)?;
            last.filled += taken;
            items = items.span(taken..items.len());
        }
        Ok(items)
    }

    /// Adds a segment, if it may and the card has one.
    fn grow(&mut self, stream: &Stream, wanted: usize) -> Result<bool> {
        // The list doubles, so that a short one takes little and a long one needs few calls.
        let doubling = self.bytes().max(wanted * size_of::<T>());
        let allowed = self.room.most - self.bytes();
        let len = doubling.min(LARGEST).min(self.room.most / 4).min(allowed) / size_of::<T>();
        if len == 0 || stream.gpu.free_memory()? < len * size_of::<T>() + self.room.headroom {
            return Ok(false);
        }
        let Some(buffer) = Buffer::try_new(stream.gpu, len)? else { return Ok(false) };
        self.segments.push(Segment { buffer, filled: 0 });
        Ok(true)
    }

    /// Frees the last segment, which no queued work may still use.
    pub fn drop_last(&mut self) {
        self.segments.pop();
    }

    /// Frees all segments, which no queued work may still use.
    pub fn clear(&mut self) {
        self.segments.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::gpu;

    #[test]
    #[ignore = "needs a GPU"]
    fn items_fill_the_room_in_order_and_the_rest_comes_back() {
        let stream = &mut Stream::new(gpu()).unwrap();
        let items = Buffer::new(gpu(), 3000).unwrap();
        stream.upload(&Vec::from_iter(0..3000_u32), items.all()).unwrap();
        let room = ListRoom { most: 2500 * size_of::<u32>(), headroom: 0, transit: 0 };
        let mut list = Segments::new(room);
        for (range, refused) in [(0..1, 0), (1..8, 0), (8..2000, 0), (2000..3000, 500)] {
            assert_eq!(list.append(stream, items.span(range)).unwrap().len(), refused);
        }
        let mut found = Vec::new();
        list.spans().into_iter().for_each(|span| stream.append(span, &mut found).unwrap());
        assert!(found.into_iter().eq(0..2500));

        let mut crowded = Segments::new(ListRoom { headroom: gpu().card.memory, ..room });
        assert_eq!(crowded.append(stream, items.all()).unwrap().len(), 3000);
    }
}
