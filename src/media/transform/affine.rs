//! Maps of the plane that keep lines straight.

/// x, then y.
pub(crate) type Point = [f64; 2];

/// Its rows give x and y, from `[x, y, 1]`.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Affine(pub [[f64; 3]; 2]);

impl Affine {
    pub const IDENTITY: Self = Self([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);

    #[inline]
    pub fn apply(self, [x, y]: Point) -> Point {
        self.0.map(|[from_x, from_y, offset]| from_x * x + from_y * y + offset)
    }

    /// The map that applies `first`, and then this one.
    pub fn after(self, first: Self) -> Self {
        let [to_x, to_y] = first.0;
        Self(self.0.map(|[from_x, from_y, offset]| {
            let column = |column: usize| from_x * to_x[column] + from_y * to_y[column];
            [column(0), column(1), column(2) + offset]
        }))
    }

    pub fn inverse(self) -> Self {
        let [[a, b, x_offset], [c, d, y_offset]] = self.0;
        let determinant = a * d - b * c;
        let rows = [[d, -b, b * y_offset - d * x_offset], [-c, a, c * x_offset - a * y_offset]];
        Self(rows.map(|row| row.map(|value| value / determinant)))
    }
}
