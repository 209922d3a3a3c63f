//! What a batch can do only with tch's tensors.

use tch::Tensor;

use crate::base::error::{Error, Result, require};
use crate::catalog::quoted;
use crate::loader::BatchOf;

impl BatchOf<Tensor> {
    /// Undoes [`normalize_fields`](crate::engine::BuilderOf::normalize_fields) for predictions of a field. They have a row for each
    /// of the batch's, and end in the dimensions of the field's vector.
    ///
    /// # Errors
    ///
    /// If the field is not normalised, or the predictions have another shape.
    pub fn unnormalize(&self, field: &str, predictions: &Tensor) -> Result<Tensor> {
        let part = |ending: &str| {
            let found = self.tensor(&format!("{field}_{ending}"));
            found.map_err(|_| Error::argument(format!("normalize_fields has no {}", quoted(field))))
        };
        let (scale, offset) = (part("scale")?, part("offset")?);
        let (mut shape, given) = (scale.size(), predictions.size());
        require!(
            given.first() == shape.first() && given[1..].ends_with(&shape[1..]),
            "predictions of {} need {} rows and must end in the shape {:?}, but have {given:?}",
            quoted(field),
            shape[0],
            &shape[1..]
        );
        shape.splice(1..1, vec![1; given.len() - shape.len()]);
        let beside = |part: &Tensor| part.f_reshape(&shape)?.f_to_device(predictions.device());
        Ok(predictions.f_mul(&beside(scale)?)?.f_add(&beside(offset)?)?)
    }
}
