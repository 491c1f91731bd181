"""The skill doctor: which skills a host will not load, why, and the repairs that are safe to make."""

from lorelog.agent.doctor.examination import examine, examine_defaults
from lorelog.agent.doctor.hosts import HOSTS, default_roots
from lorelog.agent.doctor.report import Checkup, Finding, Repair, Report
from lorelog.agent.doctor.rules import lint

__all__ = ["HOSTS", "Checkup", "Finding", "Repair", "Report", "default_roots", "examine", "examine_defaults", "lint"]
