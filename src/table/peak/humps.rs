//! The shape of a spectrum: where it falls, and where it rises again.

use super::Rows;

/// A band spans this fraction of its first count. Low counts, where valleys lie, thus stay exact,
/// and the scattered rows of a small, deeply sequenced genome are pooled.
const BAND_FRACTION: u32 = 16;
/// Two heights differ if they are this many standard deviations of Poisson noise apart. Neighbours
/// in a genome have like counts, so that some false humps remain for the caller to pass over.
const DEVIATIONS: f64 = 3.0;
/// Two heights must also differ by this share of the greater: a large genome has hardly any noise.
const RIPPLE: f64 = 0.01;

/// Neighbouring counts, pooled.
#[derive(Clone, Copy)]
pub(super) struct Band {
    /// The median count of the band's k-mers, or its first count if it has none.
    /// A valley's may lie earlier: see [`Band::deepened_by`].
    pub count: u32,
    /// K-mers per count.
    pub height: f64,
    width: f64,
}

/// A rise of the spectrum, from a valley to a top.
#[derive(Clone, Copy)]
pub(super) struct Hump {
    pub valley: Band,
    pub top: Band,
}

impl Band {
    fn is_clearly_above(self, other: Self) -> bool {
        let excess = (1.0 - RIPPLE) * self.height - other.height;
        let variance = self.height / self.width + other.height / other.width;
        excess > 0.0 && excess * excess > DEVIATIONS * DEVIATIONS * variance
    }

    /// A valley after a lower band. A chance low far along a flat floor leaves the valley in its
    /// place, next to the errors: the floor is the genome's ends, where coverage runs out.
    fn deepened_by(self, lower: Self) -> Self {
        let is_near = lower.count - self.count <= self.count / 2 + 1;
        let moves = is_near || self.is_clearly_above(lower);
        Self { count: if moves { lower.count } else { self.count }, ..lower }
    }
}

/// All humps, in rising order of count.
pub(super) fn humps(rows: Rows) -> Vec<Hump> {
    let mut bands = bands(rows);
    let mut humps = Vec::new();
    let Some(mut valley) = bands.next() else { return humps };
    let mut rising: Option<Hump> = None;
    for band in bands {
        match &mut rising {
            None if band.height < valley.height => valley = valley.deepened_by(band),
            None if band.is_clearly_above(valley) => rising = Some(Hump { valley, top: band }),
            Some(hump) if band.height > hump.top.height => hump.top = band,
            Some(hump) if hump.top.is_clearly_above(band) => {
                humps.extend(rising.take());
                valley = band;
            }
            _ => {}
        }
    }
    humps.extend(rising);
    humps
}

fn bands(rows: Rows) -> impl Iterator<Item = Band> {
    let last = rows.iter().next_back().map_or(0, |(count, _)| count);
    let width = |start: u32| (start / BAND_FRACTION).max(1);
    let next = move |&start: &u32| start.checked_add(width(start));
    let starts = std::iter::successors(Some(rows.first_known()), next);
    starts.take_while(move |&start| start <= last).map(move |start| {
        let own = rows.within(start..=start.saturating_add(width(start) - 1));
        let width = f64::from(width(start));
        Band { count: own.median().unwrap_or(start), height: own.distinct() / width, width }
    })
}
