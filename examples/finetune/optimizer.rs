//! AdamW as PyTorch defines it. tch's own optimisers cannot save their state.

use std::collections::HashMap;

use tch::Tensor;

const BETAS: [f64; 2] = [0.9, 0.999];
const EPSILON: f64 = 1e-8;
const WEIGHT_DECAY: f64 = 0.01;

pub struct AdamW(Vec<Weight>);

struct Weight {
    name: String,
    value: Tensor,
    steps: Tensor,
    /// Running means of the gradient, and of its square.
    mean: Tensor,
    mean_square: Tensor,
}

impl AdamW {
    /// For those of the variables that take gradients.
    pub fn new(variables: HashMap<String, Tensor>) -> Self {
        let start = |(name, value): (String, Tensor)| Weight {
            name,
            steps: Tensor::from(0_i64),
            mean: value.zeros_like(),
            mean_square: value.zeros_like(),
            value,
        };
        Self(variables.into_iter().filter(|(_, value)| value.requires_grad()).map(start).collect())
    }

    /// `rate_of` gives the learning rate for a weight's name.
    pub fn backward_step(&mut self, loss: &Tensor, rate_of: impl Fn(&str) -> f64) {
        loss.backward();
        let _no_grad = tch::no_grad_guard();
        for Weight { name, value, steps, mean, mean_square } in &mut self.0 {
            let gradient = value.grad();
            if !gradient.defined() {
                continue;
            }
            *steps += 1;
            let corrections = BETAS.map(|beta| 1.0 - beta.powf(steps.double_value(&[])));
            let _ = mean.lerp_(&gradient, 1.0 - BETAS[0]);
            let _ = mean_square.lerp_(&gradient.square(), 1.0 - BETAS[1]);
            let mut deviation = (&*mean_square / corrections[1]).sqrt_();
            deviation += EPSILON;
            let rate = rate_of(name);
            *value *= 1.0 - rate * WEIGHT_DECAY;
            let _ = value.addcdiv_(&(&*mean * (-rate / corrections[0])), &deviation);
            value.zero_grad();
        }
    }

    /// The tensors themselves, so that copying into them restores the optimiser.
    pub fn state(&self) -> HashMap<String, Tensor> {
        let mut state = HashMap::new();
        for Weight { name, steps, mean, mean_square, .. } in &self.0 {
            for (part, tensor) in [("steps", steps), ("mean", mean), ("mean_square", mean_square)] {
                state.insert(format!("adam.{part}.{name}"), tensor.shallow_clone());
            }
        }
        state
    }
}
