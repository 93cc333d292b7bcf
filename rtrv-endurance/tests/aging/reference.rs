//! Values from scipy and pymannkendall, each within the tolerance that their file states.

use rtrv_endurance::aging::stats::{Friedman, MannKendall, Point, Sen, hamed_rao_factors};
use rtrv_endurance::aging::window::{Transient, algorithm_1, algorithm_2, significant_slope, two_lines};
use serde_json::Value;

use crate::support::assert_near;

fn file() -> Value {
    serde_json::from_str(include_str!("samples/trend-cases.json")).unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(number).collect()
}

fn index(value: &Value) -> Option<usize> {
    value.as_u64().map(|index| index as usize)
}

/// The cases that have values under `key`. Each is named as it is reached, for when it fails.
fn cases(key: &str) -> impl Iterator<Item = (Value, Vec<Point>)> {
    let cases: Vec<Value> = serde_json::from_value(file()["series"].take()).unwrap();
    let cases: Vec<_> = cases.into_iter().filter(|case| case.get(key).is_some()).collect();
    assert!(!cases.is_empty());
    cases.into_iter().map(|case| {
        println!("{}", case["name"]);
        let pairs = numbers(&case["t"]).into_iter().zip(numbers(&case["y"]));
        let points: Vec<_> = pairs.map(|(t, y)| Point { t, y }).collect();
        assert_eq!(Some(points.len()), index(&case["n"]));
        (case, points)
    })
}

pub(crate) fn case(name: &str) -> Vec<Point> {
    cases("name").find(|(case, _)| case["name"] == name).unwrap().1
}

#[track_caller]
fn assert_relative(found: f64, expected: &Value, tolerance: f64) {
    assert_near(found, number(expected), tolerance * number(expected).abs());
}

fn assert_test(test: MannKendall, expected: &Value, tolerance: f64) {
    let direction = if test.s > 0 { "increasing" } else { "decreasing" };
    assert_eq!(if test.is_significant() { direction } else { "no trend" }, expected["trend"]);
    assert_eq!(test.s, expected["s"]);
    match &expected["var_s"] {
        // The library divides 0 by 0 here, where the factor falls back to 1.
        Value::Null => assert_eq!(test.variance, 0.0),
        variance => assert_relative(test.variance, variance, tolerance),
    }
    assert_relative(test.z(), &expected["z"], tolerance);
    assert_near(test.p(), number(&expected["p"]), tolerance);
    assert_relative(test.tau(), &expected["tau"], 1e-9);
}

#[test]
fn sens_slope_and_interval_are_scipys() {
    for (case, points) in cases("theilslopes") {
        let sen = Sen::fit(&points, MannKendall::test(&points).variance).unwrap();
        let found = [
            ("slope", sen.line.slope),
            ("intercept", sen.line.at(0.0)),
            ("low", sen.low),
            ("high", sen.high),
        ];
        for (name, value) in found {
            assert_relative(value, &case["theilslopes"][name], 1e-9);
        }
    }
}

#[test]
fn mann_kendall_and_hamed_rao_are_pymannkendalls() {
    for (case, points) in cases("mann_kendall") {
        let test = MannKendall::test(&points);
        assert_test(test, &case["mann_kendall"], 1e-9);
        assert_relative(test.p(), &case["mann_kendall"]["p_tail"], 1e-6);
        let [all, three] = hamed_rao_factors(&points, [usize::MAX, 3]);
        assert_test(test.corrected(all), &case["hamed_rao"], 1e-2);
        assert_test(test.corrected(three), &case["hamed_rao_lag3"], 1e-2);
    }
}

#[test]
fn algorithm_1_splits_as_published() {
    for (case, points) in cases("algorithm_1") {
        let expected = &case["algorithm_1"];
        assert_eq!(algorithm_1(&points, points.len()), index(&expected["split"]));
        assert_eq!(algorithm_1(&points, points.len().div_ceil(2)), index(&expected["split_first_half"]));
        assert_eq!(Transient::Paper.end(&points), index(&expected["split"]).unwrap_or(0));
    }
}

/// The loop as the paper prints it, which steps back between the two tests and returns where it stands.
fn end_as_printed(points: &[Point], reference: f64, tolerance: f64) -> usize {
    let mut end = points.len() - 1;
    while let Some(slope) = significant_slope(&points[..=end]) {
        end -= 1;
        if (slope - reference).abs() > tolerance * reference.abs() {
            break;
        }
    }
    end
}

#[test]
fn algorithm_2_ends_at_the_last_good_sample() {
    for (case, points) in cases("algorithm_2") {
        let expected = &case["algorithm_2"];
        let Some(start) = index(&expected["start"]) else {
            assert_eq!(algorithm_2(&points, 0.05), None);
            continue;
        };
        let (steady, tolerance) = (&points[start..], number(&expected["epsilon"]));
        let reference = significant_slope(steady).unwrap();
        assert_relative(reference, &expected["reference_slope"], 1e-9);
        assert_eq!(algorithm_2(steady, tolerance).map(|end| start + end), index(&expected["end"]));
        assert_eq!(start + end_as_printed(steady, reference, tolerance), expected["end_as_printed"]);
    }
}

#[test]
fn two_lines_find_the_true_knees_and_cut_nothing_else() {
    for (case, points) in cases("name") {
        let knee = match case["name"].as_str().unwrap() {
            "transient_then_trend" => Some(20),
            "transient_then_flat" => Some(40),
            _ => None,
        };
        assert_eq!(Transient::TwoLines.end(&points), knee.unwrap_or(0));
        assert!(knee.is_none() || two_lines(&points) == knee);
    }
}

fn transposed(rows: &[Vec<f64>]) -> Vec<Vec<f64>> {
    (0..rows[0].len()).map(|column| rows.iter().map(|row| row[column]).collect()).collect()
}

#[test]
fn friedman_is_scipys() {
    for case in file()["friedman"].as_array().unwrap() {
        let rows: Vec<_> = case["table"].as_array().unwrap().iter().map(numbers).collect();
        for (name, blocks) in [("rows_as_treatments", transposed(&rows)), ("columns_as_treatments", rows)] {
            let test = Friedman::test(&blocks).unwrap();
            assert_relative(test.chi_squared, &case[name]["chi2"], 1e-9);
            assert_eq!(test.degrees_of_freedom, case[name]["df"]);
            assert_near(test.p, number(&case[name]["p"]), 1e-9);
        }
    }
}

/// The paper's slopes are unpublished, so these tables are made to have its rank sums.
#[test]
fn friedman_gives_the_papers_tables() {
    let times: Vec<Vec<f64>> = serde_json::from_value(file()["friedman"][0]["table"].take()).unwrap();
    let agreeing = vec![vec![1.0, 2.0, 3.0, 4.0, 5.0]; 4];
    let server = [[1, 2, 3, 4], [1, 2, 3, 4], [1, 2, 4, 3], [1, 2, 4, 3], [1, 3, 2, 4]];
    let published = [
        (times.clone(), [23.5, 5.875, 9.4, 0.0518], false),
        (transposed(&times), [1.8, 0.6, 1.08, 0.7819], false),
        (agreeing, [40.0, 10.0, 16.0, 0.0030], true),
        (vec![vec![1.0, 2.0, 3.0, 4.0]; 5], [25.0, 8.3333, 15.0, 0.0018], true),
        (server.map(|block| block.map(f64::from).to_vec()).to_vec(), [20.2, 6.7333, 12.12, 0.0070], true),
    ];
    for (blocks, figures, is_effect) in published {
        let test = Friedman::test(&blocks).unwrap();
        let found = [test.sum_of_squares, test.mean_square(), test.chi_squared, test.p];
        found.into_iter().zip(figures).for_each(|(found, figure)| assert_near(found, figure, 5e-5));
        assert_eq!(test.is_significant(), is_effect);
    }
}

#[test]
fn friedman_needs_a_complete_table_and_finds_nothing_in_ties() {
    assert_eq!(Friedman::test(&[vec![1.0, 2.0, 3.0], vec![1.0, 2.0]]), None);
    assert_eq!(Friedman::test(&[vec![1.0], vec![2.0]]), None);
    assert_eq!(Friedman::test(&[vec![7.0; 3], vec![8.0; 3]]).unwrap().p, 1.0);
}
