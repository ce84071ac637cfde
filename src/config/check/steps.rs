//! `dump_step`: iterations and ranges of them, as in `0|3-5|10`.

use super::numbers;
use crate::config::findings::clip;

const MAX_ITEMS: usize = 100;

/// The list without its spaces, or else what was expected. A blank list means every step.
pub(super) fn tidy(list: &str) -> Result<String, String> {
    if list.trim().is_empty() {
        return Ok(String::new());
    }
    let count = list.split('|').count();
    if count > MAX_ITEMS {
        return Err(format!("at most {MAX_ITEMS} steps and ranges, not {count}"));
    }
    let items: Result<Vec<_>, _> = list.split('|').map(tidy_item).collect();
    Ok(items?.join("|"))
}

fn tidy_item(item: &str) -> Result<String, String> {
    let ends: Vec<_> = item.splitn(2, '-').map(str::trim).collect();
    if !ends.iter().all(|end| numbers::is_digits(end)) {
        return Err(format!(
            "steps and ranges joined by `|`, as in \"0|3-5|10\", and {:?} is neither",
            clip(item)
        ));
    }
    if !ends.iter().is_sorted_by_key(|end| numbers::leading(end)) {
        return Err(format!("ranges that run upwards, unlike {:?}", clip(item)));
    }
    Ok(ends.join("-"))
}
