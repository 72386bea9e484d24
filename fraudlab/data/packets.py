"""From a packet capture's table, as Wireshark or tshark exports it, to the features of the DDoS study."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fraudlab.data.labels import guess_label
from fraudlab.data.names import Headers
from fraudlab.data.reading import read_table
from fraudlab.data.values import to_numbers, to_text, to_times
from fraudlab.errors import UserError

WINDOW = 10  # seconds
_COLUMNS = {
    "time": ("Time", "frame.time_epoch", "frame.time_relative", "_ws.col.Time", "timestamp", "frame.time"),
    "source": ("Source", "_ws.col.Source", "_ws.col.def_src", "ip.src", "src", "src_ip", "source_ip"),
    "destination": (
        "Destination", "_ws.col.Destination", "_ws.col.def_dst", "ip.dst", "dst", "dst_ip", "destination_ip",
    ),
    "protocol": ("Protocol", "_ws.col.Protocol", "ip.proto", "proto"),
    "length": ("Length", "frame.len", "_ws.col.Length", "len", "size"),
}  # fmt: skip
# Wireshark names the highest layer that it knows, so a protocol counts under the transport that carries it.
_PROTOCOLS = {
    "is_http": r"HTTP2?(/.*)?",
    "is_tcp": r"6|TCP|(TLS|SSL|SSH)(v[\d.]+)?|MQTT|FTP(-DATA)?|TELNET|SMTP|IMAP|POP|SMB2?|RTSP|Modbus/TCP",
    "is_udp": r"17|UDP|M?DNS|LLMNR|NBNS|NTP|DHCP(v6)?|SSDP|G?QUIC|HTTP3|DTLS(v[\d.]+)?|CoAP"
    r"|RTC?P|STUN|SNMP|TFTP",
}
_TIME_OF_DAY = r"\d\d?:\d\d:\d\d([.,]\d+)?"


def read_packets(path: str | Path, label: str | None = None, victims: Sequence[str] = ()) -> pd.DataFrame:
    """The features of the packets in a file."""
    return packet_features(read_table(path), label, victims)


def packet_features(
    packets: pd.DataFrame, label: str | None = None, victims: Sequence[str] = ()
) -> pd.DataFrame:
    """One row a packet, in the input's order. Addresses are left out: they would give the label away.

    The label is 1 for a packet sent to one of `victims`, or else the column `label`, guessed if not named.
    """
    given = {role: packets[_column(packets, role)].reset_index(drop=True) for role in _COLUMNS}
    seconds, length = _seconds(given["time"]), to_numbers(given["length"])
    _check(given["length"], (length >= 0) & (length < 2**32), "a length in bytes")
    _refuse_gaps(packets, seconds)
    source, destination = (to_text(given[role]).str.strip().str.lower() for role in ("source", "destination"))
    flow = pd.DataFrame({"seconds": seconds, "source": source, "destination": destination, "length": length})
    features = pd.concat([_protocols(given["protocol"]), _by_device(flow)], axis=1)
    features.insert(0, "length", length.astype(np.int64))
    features.insert(0, "packet_id", features.index + 1)
    labels = _labels(packets, label, victims, destination)
    return features if labels is None else features.assign(label=labels)


def _column(packets: pd.DataFrame, role: str) -> str:
    headers = Headers(packets.columns)
    for name in _COLUMNS[role]:
        if found := headers.find(name):
            return found
    raise UserError(
        f"The packet table has no {role} column; export Time, Source, Destination, Protocol and Length "
        "(in Wireshark: File, Export Packet Dissections, As CSV)."
    )


def _check(column: pd.Series, good: pd.Series, wanted: str) -> None:
    if not good.all():
        row = int(np.argmin(good))
        cell = to_text(column)[row][:40]
        raise UserError(f"Packet {row + 1:,} has {cell!r} in column {column.name!r}; give it {wanted}.")


def _seconds(column: pd.Series) -> pd.Series:
    """Seconds since the first packet, from any of Wireshark's absolute time formats."""
    text = to_text(column).str.strip().replace("*REF*", "0")
    if column.dtype.kind != "M" and (numbers := to_numbers(text)).notna().mean() > 0.5:
        seconds = numbers
    elif (clock := text.str.fullmatch(_TIME_OF_DAY)).mean() > 0.5:
        seconds = pd.to_timedelta(text.where(clock).str.replace(",", "."), errors="coerce").dt.total_seconds()
        seconds += 86_400 * (seconds.diff() < -43_200).cumsum()  # past midnight
    else:
        times = to_times(column)
        seconds = (times - times.min()).dt.total_seconds()
    _check(column, seconds.abs() < 1e11, "seconds, a time of day, or a date and time")
    return (seconds - seconds.min()).round(6)


def _refuse_gaps(packets: pd.DataFrame, seconds: pd.Series) -> None:
    """Wireshark can show the time since the previous packet, which looks like time running backwards."""
    number = Headers(packets.columns).find("No.")
    if number and to_numbers(packets[number]).is_monotonic_increasing and (seconds.diff() < 0).mean() > 0.25:
        raise UserError(
            "The times run backwards, as times since the previous packet do; export them again as seconds "
            "since the first packet (in Wireshark: View, Time Display Format)."
        )


def _protocols(column: pd.Series) -> pd.DataFrame:
    names = to_text(column).str.strip()
    flags = pd.DataFrame({flag: names.str.fullmatch(p, flags=re.I) for flag, p in _PROTOCOLS.items()})
    return flags[["is_tcp", "is_udp", "is_http"]].assign(is_other=~flags.any(axis=1)).astype(np.int8)


def _by_device(flow: pd.DataFrame) -> pd.DataFrame:
    """The gap since a device's last packet, and its bandwidth and destinations in each window."""
    flow = flow.sort_values("seconds", kind="stable").assign(
        window=lambda f: (f["seconds"] // WINDOW).astype(int)
    )
    windows = flow.groupby(["source", "window"]).agg(
        size=("length", "sum"), places=("destination", "nunique")
    )
    now = windows.reindex(pd.MultiIndex.from_arrays([flow["source"], flow["window"]])).set_axis(flow.index)
    before = windows["places"].reindex(
        pd.MultiIndex.from_arrays([flow["source"], flow["window"] - 1]), fill_value=0
    )
    columns = {
        "interval": flow.groupby("source")["seconds"].diff().round(6),
        "bandwidth": now["size"] / WINDOW,
        "destinations": now["places"],
        "destinations_change": (now["places"] - before.to_numpy()).where(flow["window"] > 0, 0),
    }
    return pd.DataFrame(columns).sort_index()


def _labels(
    packets: pd.DataFrame, label: str | None, victims: Sequence[str], destination: pd.Series
) -> pd.Series | None:
    if victims:
        wanted = [victim.strip().lower() for victim in victims]
        if unseen := sorted(set(wanted) - set(destination.unique())):
            raise UserError(f"No packet was sent to {unseen[0]!r}; check the victim's address.")
        return destination.isin(wanted).astype(np.int8)
    name = Headers(packets.columns).require(label) if label else guess_label(packets, list(packets))
    return packets[name].reset_index(drop=True) if name else None
