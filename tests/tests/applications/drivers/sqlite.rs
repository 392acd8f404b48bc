//! Access to an application's SQLite database, also while the application runs.

use std::path::Path;
use std::process::Command;

use saytag_tests::Run;
use serde_json::Value;

use crate::catalog::Catalog;

/// Runs `sql` in the directory of `database`. The output is a JSON array of rows, or empty if there are none.
pub fn run_sql(database: &Path, sql: &str) -> Run {
    let mut command = Command::new("sqlite3");
    command.current_dir(database.parent().unwrap());
    command.args(["-json", "-bail", "-cmd", ".timeout 30000"]).arg(database).arg(sql);
    let mut output = command.output().unwrap();
    // darktable stores IPTC text in its original encoding.
    output.stdout = String::from_utf8_lossy(&output.stdout).into_owned().into_bytes();
    output.into()
}

/// `query` selects the text columns `photo`, `field` and `value`.
pub fn query_catalog(database: &Path, query: &str) -> Catalog {
    let rows: Vec<Value> = serde_json::from_str(&run_sql(database, query).succeeded().output).unwrap();
    let mut catalog = Catalog::default();
    for row in rows {
        let value = row["value"].as_str().unwrap_or_default();
        catalog.insert(row["photo"].as_str().unwrap(), row["field"].as_str().unwrap(), value);
    }
    catalog
}
