"""Our own two tables, and the columns that we use of Optuna's."""

import sqlalchemy as sa

# The revision of Optuna's schema against which `_trial_rows` is tested.
TESTED_SCHEMA = "v3.2.0.a"

# A change to one of these tables takes a new table name, so old databases stay readable.
_metadata = sa.MetaData()
blobs = sa.Table(
    "esn_blobs_v1",
    _metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.LargeBinary, nullable=False),
)
claims = sa.Table(
    "esn_claims_v1",
    _metadata,
    sa.Column("study_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("owner", sa.Text, primary_key=True),
    sa.Column("slots", sa.Text, nullable=False),
    sa.Column("renewed", sa.Double, nullable=False),
)


def _table(name: str, columns: str, *typed: sa.ColumnClause) -> sa.TableClause:
    return sa.table(name, *map(sa.column, columns.split()), *typed)


schema = _table("alembic_version", "version_num")
studies = _table("studies", "study_id study_name")
study_attrs = _table("study_user_attributes", "study_id key value_json")
trials = _table(
    "trials",
    "trial_id number study_id state",
    sa.column("datetime_start", sa.DateTime),
    sa.column("datetime_complete", sa.DateTime),
)
trial_attrs = _table("trial_user_attributes", "trial_id key value_json")
trial_params = _table("trial_params", "trial_id param_name param_value distribution_json")
trial_values = _table("trial_values", "trial_id objective value value_type")
