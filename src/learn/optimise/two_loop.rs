//! The two-loop recursion of L-BFGS (Nocedal 1980), in either precision.

use std::collections::VecDeque;
use std::ops::{Div, Neg, Sub};

/// A dot product, and the addition of a multiple of one vector to another.
type Arithmetic<T> = (fn(&[T], &[T]) -> T, fn(&mut [T], T, &[T]));

/// The inverse Hessian times the slopes. The history holds recent steps, the latest first, each with
/// the change in the slopes that it caused.
pub(in crate::learn) fn two_loop<T>(
    history: &VecDeque<[Vec<T>; 2]>,
    mut slopes: Vec<T>,
    (dot, add): Arithmetic<T>,
    first_guess: impl FnOnce(Vec<T>) -> Vec<T>,
) -> Vec<T>
where
    T: Copy + Div<Output = T> + Neg<Output = T> + Sub<Output = T>,
{
    let mut shares = Vec::new();
    for [step, change] in history {
        let curvature = dot(step, change);
        let share = dot(step, &slopes) / curvature;
        add(&mut slopes, -share, change);
        shares.push([share, curvature]);
    }
    let mut direction = first_guess(slopes);
    for ([step, change], [share, curvature]) in history.iter().zip(shares).rev() {
        let correction = share - dot(change, &direction) / curvature;
        add(&mut direction, correction, step);
    }
    direction
}
