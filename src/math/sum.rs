//! A running sum that survives gains of 1e100 being won and lost again.

/// A sum and its rounding error (Knuth's two-sum), good to about 32 digits.
#[derive(Clone, Copy, Debug, Default)]
pub struct CompensatedSum {
    rounded: f64,
    error: f64,
}

impl CompensatedSum {
    #[inline(always)]
    pub fn add(&mut self, term: f64) {
        let sum = self.rounded + term;
        let absorbed = sum - self.rounded;
        self.error += (self.rounded - (sum - absorbed)) + (term - absorbed);
        self.rounded = sum;
    }

    #[inline(always)]
    pub fn value(self) -> f64 {
        self.rounded + self.error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_what_a_plain_sum_loses() {
        let mut sum = CompensatedSum::default();
        for term in [1.0, 1e100, 1.0, -1e100] {
            sum.add(term);
        }
        assert_eq!(sum.value(), 2.0);
    }
}
