//! GenomeScope's model of a spectrum (Vurture et al. 2017), and its fit by least squares.
//!
//! A k-mer lies in one to four copies, counting both haplotypes and one duplication. Each number of
//! copies gives a negative binomial peak at that multiple of the coverage.

use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt};
use nalgebra::{DVector, Dyn, OMatrix, Owned, U5, Vector5};
use statrs::function::gamma::ln_gamma;

use super::spectrum::Point;

/// Below this the peaks are Poisson's, and the gamma functions only cancel.
const LEAST_DISPERSION: f64 = 1e-3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Model {
    /// The share of k-mers in which the haplotypes differ.
    pub differing: f64,
    /// The share of k-mers that are duplicated.
    pub duplicated: f64,
    /// The mean count of a k-mer in one copy.
    pub coverage: f64,
    /// How far a peak's variance exceeds its mean, as a share of that.
    pub dispersion: f64,
    /// The distinct k-mers of a haplotype.
    pub scale: f64,
}

impl Model {
    /// The distinct k-mers in 1, 2, 3 and 4 copies.
    pub fn peak_sizes(&self) -> [f64; 4] {
        let Self { differing, duplicated, .. } = *self;
        let same = 1.0 - differing;
        let shares = [
            2.0 * differing,
            (1.0 - duplicated) * same + duplicated * differing * differing,
            2.0 * duplicated * same * differing,
            duplicated * same * same,
        ];
        shares.map(|share| share * self.scale)
    }

    /// The distinct k-mers that have this count.
    pub fn height(&self, count: f64) -> f64 {
        let ln_spread = self.dispersion.ln_1p();
        let common = count * (self.dispersion.ln() - ln_spread) - ln_gamma(count + 1.0);
        let mut height = 0.0;
        for (copies, kmers) in (1..).zip(self.peak_sizes()) {
            let mean = f64::from(copies) * self.coverage;
            let is_near = (count - mean).powi(2) < 100.0 * mean * (1.0 + self.dispersion);
            if is_near && kmers > 0.0 {
                let size = mean / self.dispersion;
                height += kmers
                    * (ln_gamma(count + size) - ln_gamma(size) - size * ln_spread + common).exp();
            }
        }
        height
    }

    /// The share of bases in which the haplotypes differ.
    pub fn heterozygosity(&self, k: usize) -> f64 {
        per_base(self.differing, k)
    }

    /// The share of the points' k-mers that the model explains.
    pub fn explained(&self, points: &[Point]) -> f64 {
        let miss = |point: &Point| (point.kmers - self.height(point.count)).abs();
        let missed: f64 = points.iter().map(miss).sum();
        (1.0 - missed / points.iter().map(|point| point.kmers).sum::<f64>()).max(0.0)
    }

    /// The best fit near this model, and the length of its residuals over that of the data. A share
    /// that is 0 in this model stays so.
    pub fn fit(self, points: &[Point]) -> Option<(Self, f64)> {
        // A parameter that nears its bound stalls the others, so a second round holds it there.
        let (unbounded, _) = solve(points, self.unbounded());
        let (unbounded, missed) = solve(points, unbounded);
        let squares: f64 = points.iter().map(|point| point.kmers.powi(2)).sum();
        let misfit = (missed / squares).sqrt();
        misfit.is_finite().then(|| (Self::bounded(&unbounded), misfit))
    }

    /// The solver knows no bounds, so it moves numbers of which any value gives a valid model.
    fn unbounded(&self) -> Vector5<f64> {
        Vector5::new(
            self.differing.sqrt().asin(),
            self.duplicated.sqrt().asin(),
            self.coverage.ln(),
            self.dispersion.sqrt().asinh(),
            self.scale.ln(),
        )
    }

    fn bounded(unbounded: &Vector5<f64>) -> Self {
        Self {
            differing: unbounded[0].sin().powi(2),
            duplicated: unbounded[1].sin().powi(2),
            coverage: unbounded[2].exp(),
            dispersion: LEAST_DISPERSION + unbounded[3].sinh().powi(2),
            scale: unbounded[4].exp(),
        }
    }
}

/// The share of changed bases that changes this share of the k-mers.
pub(super) fn per_base(share: f64, k: usize) -> f64 {
    1.0 - (1.0 - share).powf(1.0 / k as f64)
}

/// Moves the parameters that are not at their lower bound. Also returns the sum of squares.
fn solve(points: &[Point], unbounded: Vector5<f64>) -> (Vector5<f64>, f64) {
    let has_bound = [true, true, false, true, false];
    let is_held = std::array::from_fn(|at| has_bound[at] && unbounded[at].abs() < 0.03);
    let solver = LevenbergMarquardt::new().with_ftol(1e-5).with_xtol(1e-6).with_patience(5);
    // The parameters have like units, and scaling would send one that barely matters far away.
    let solver = solver.with_scale_diag(false).with_stepbound(0.02);
    let (problem, report) = solver.minimize(Problem { points, unbounded, is_held });
    (problem.unbounded, 2.0 * report.objective_function)
}

struct Problem<'a> {
    points: &'a [Point],
    unbounded: Vector5<f64>,
    is_held: [bool; 5],
}

impl Problem<'_> {
    fn residuals_at(&self, unbounded: &Vector5<f64>) -> DVector<f64> {
        let model = Model::bounded(unbounded);
        let residuals = self.points.iter().map(|point| model.height(point.count) - point.kmers);
        DVector::from_vec(residuals.collect())
    }
}

impl LeastSquaresProblem<f64, Dyn, U5> for Problem<'_> {
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, U5>;
    type ParameterStorage = Owned<f64, U5>;

    fn set_params(&mut self, unbounded: &Vector5<f64>) {
        self.unbounded = *unbounded;
    }

    fn params(&self) -> Vector5<f64> {
        self.unbounded
    }

    fn residuals(&self) -> Option<DVector<f64>> {
        Some(self.residuals_at(&self.unbounded))
    }

    fn jacobian(&self) -> Option<OMatrix<f64, Dyn, U5>> {
        const STEP: f64 = 1e-4;
        let here = self.residuals_at(&self.unbounded);
        let columns: [_; 5] = std::array::from_fn(|parameter| {
            if self.is_held[parameter] {
                return DVector::zeros(here.len());
            }
            let mut moved = self.unbounded;
            moved[parameter] += STEP;
            (self.residuals_at(&moved) - &here) / STEP
        });
        Some(OMatrix::<f64, Dyn, U5>::from_columns(&columns))
    }
}
