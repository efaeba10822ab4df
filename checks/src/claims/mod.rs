//! The list of claims. Each one's measurement and bound are in the function that it names.

pub mod classes;
pub mod curves;
pub mod filters;
pub mod genotypes;
pub mod inference;
pub mod lanczos;
pub mod level;
pub mod networks;
pub mod precision;
pub mod promises;
pub mod reml;
pub mod simulation;
pub mod stopping;
pub mod sweep;

mod setup;

pub use setup::{Setup, decomposed, filter_of};

use crate::Claim;

/// Hands every claim to the macro `$take`, as `ID module::function fixed|random "statement";`.
#[macro_export]
macro_rules! all_claims {
    ($take:ident) => {
        $take! {
            F1 filters::f1_ridge_is_a_solve random "The ridge filter equals a direct solve, for tall, wide and rank-deficient X.";
            F2 filters::f2_flow_is_slow_descent random "The flow filter equals descent iterated with a small step, and the error halves with the step.";
            F3 filters::f3_descent_is_iteration random "The descent filter equals iterated descent at any stable rate.";
            F4 filters::f4_half_points fixed "t = ln 2/λ matches the half-points, and t = 1/λ leaves them apart by the factor ln 2.";
            F5 filters::f5_limits fixed "Matched ridge passes 1/ln 2 times more of a weak direction; of a strong one it removes λ/h, and flow e^(−th).";
            F6 filters::f6_largest_difference fixed "Matched filters differ by at most 0.13792, at h = 4.26301 λ.";
            F7 filters::f7_df_over_a_power_law fixed "df over the infinite spectrum k^(−α) is right.";
            F8 filters::f8_flow_is_never_much_worse random "Flow's estimation risk at t = 1/λ is at most 1.69 times ridge's.";
            D1 curves::d1_ridge_risk fixed "κ, df₁, df₂ and the risk equal independent values and brute-force sums.";
            D2 simulation::d2_finite_spectrum random "The risk equals Monte Carlo ridge at p = 3000.";
            D3 simulation::d3_infinite_spectrum random "The risk on the infinite spectrum equals Monte Carlo ridge at p = 50,000.";
            D4 curves::d4_noiseless_slopes fixed "Without noise the slope is α′ − 1.";
            D5 curves::d5_saturation fixed "The slope saturates at 2α, which the heuristic misses.";
            D6 curves::d6_noisy_slopes fixed "With noise the slope tends slowly to s/(s + 1).";
            D7 curves::d7_logarithm fixed "At α′ − 1 = 2α a logarithm appears.";
            D8 curves::d8_heuristic fixed "Away from saturation the heuristic has the right slope and another prefactor; the slope follows α′, not α.";
            D9 simulation::d9_smooth_targets random "For smooth targets the gap at n = 16 exceeds 7%, and it falls with n.";
            D10 simulation::d10_flow_risk random "Flow's risk equals independent values, tends to ridgeless, and equals Monte Carlo flow.";
            D11 curves::d11_flow_does_not_saturate fixed "With noise flow does not saturate; without it, both do.";
            D12 simulation::d12_curve_of_a_table random "The curve of a table equals the held-out error of actual refits.";
            D13 promises::d13_forecast random "The forecast to four times the rows is near the larger table's own error.";
            R1 reml::r1_flow_is_a_blup random "Training, the filter and the BLUP give one fit, also at new points.";
            R2 reml::r2_restricted_likelihood random "The estimate minimizes the dense restricted likelihood, and the independent fits hold.";
            R3 reml::r3_spectral_covariance random "The ESC crosses zero at t̂, which depends only on the spectrum and c².";
            R4 reml::r4_calibration random "On data from the model, t̂ and σ̂² centre on the truth and the standard error is right.";
            R5 inference::r5_exact_p_values random "The test's p equals the Beta law down to 1e-300, and the independent values.";
            R6 level::r6_level_and_power random "The default test holds its level under skewed, unequal and grouped noise, and loses little power.";
            R7 stopping::r7_near_the_best_time random "The risk at t̂ is near the best on noisy data, and on cleaner data nears it again past n = 400.";
            R8 networks::r8_network_follows_its_kernel random "A network follows its tangent kernel's flow more closely as it widens, and that kernel is J Jᵀ.";
            R9 reml::r9_one_way_anova random "Ridge REML equals the ANOVA estimates, and is 0 where those are negative.";
            R10 stopping::r10_leave_one_out random "Leaving out rows or groups equals actual refits, for flow and ridge.";
            R11 stopping::r11_auto random "The default fit is within 5% of the best test error on the path, whichever solver it takes.";
            R12 lanczos::r12_lanczos_equals_dense random "The Lanczos and dense solvers agree, and masked folds equal actual refits.";
            R13 promises::r13_the_promised_error_is_kept random "The promised error is the held-out error, also with copies, groups, thin columns and classes.";
            R14 classes::r14_classes random "The left-out accuracy equals refits, and held-out probabilities are calibrated.";
            R15 genotypes::r15_heritability random "h², its standard error and the reliabilities solve the mixed-model equations, and h² ± 1.96 s.e. covers.";
            R16 networks::r16_network_stops_near_its_best random "A network that stops at its kernel's level of training error is near its best test error.";
            R17 promises::r17_the_automatic_kernel random "The automatic kernel is near a grid's best in hindsight, and its test holds its level.";
            R18 promises::r18_intervals_follow_the_noise random "Intervals cover new rows overall, and in each fifth of them by prediction.";
            R19 stopping::r19_many_targets random "Targets that are fitted together get the residuals of refits, and the results that each has alone.";
            R20 sweep::r20_awkward_tables random "On awkward tables the default fit keeps its level, its error and its coverage, and ignores order and units.";
            R21 precision::r21_single_precision random "Single precision moves the promised error by under 0.1%, or gives way to double.";
        }
    };
}

macro_rules! list {
    ($($id:ident $module:ident::$function:ident $kind:ident $statement:literal;)*) => {
        &[$(Claim { id: stringify!($id), name: stringify!($function), statement: $statement, random: list!($kind), measure: $module::$function }),*]
    };
    (random) => { true };
    (fixed) => { false };
}

/// Every claim.
pub const CLAIMS: &[Claim] = all_claims!(list);
