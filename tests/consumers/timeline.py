"""Reads a .pftrace with Perfetto's protobuf classes, by the rules of its importer."""

from collections import defaultdict
from dataclasses import dataclass

from google.protobuf.unknown_fields import UnknownFieldSet
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent


@dataclass
class Slice:
    name: str
    category: str
    track: str
    process: str
    start: int
    args: dict
    flows: list
    parent: "Slice | None"
    end: int | None = None


class Timeline:
    def __init__(self, export):
        trace = Trace.FromString((export.folder / "out_results.pftrace").read_bytes())
        self.tracks, self.interned, events = {}, {}, []
        for packet in trace.packet:
            assert not UnknownFieldSet(packet) and not UnknownFieldSet(packet.track_event)
            for field, entries in packet.interned_data.ListFields():
                for entry in entries:
                    key = (packet.trusted_packet_sequence_id, field.name, entry.iid)
                    assert self.interned.setdefault(key, entry.name) == entry.name
            if packet.HasField("track_descriptor"):
                assert packet.track_descriptor.uuid not in self.tracks
                self.tracks[packet.track_descriptor.uuid] = packet.track_descriptor
            if packet.HasField("track_event"):
                events.append((packet.timestamp, packet.track_event, self.begun(packet)))

        self.slices, self.counters = [], defaultdict(list)
        stacks = defaultdict(list)
        for time, event, begun in sorted(events, key=lambda entry: entry[0]):
            stack = stacks[event.track_uuid]
            if begun:
                begun.parent = stack[-1] if stack else None
                self.slices.append(begun)
                stack.append(begun)
            if event.type in (TrackEvent.TYPE_SLICE_END, TrackEvent.TYPE_INSTANT):
                stack.pop().end = time
            elif event.type == TrackEvent.TYPE_COUNTER:
                track = self.tracks[event.track_uuid]
                assert track.HasField("counter")
                self.counters[track.name].append(event.double_counter_value)
        assert not any(stacks.values())

    def begun(self, packet):
        event = packet.track_event
        if event.type not in (TrackEvent.TYPE_SLICE_BEGIN, TrackEvent.TYPE_INSTANT):
            return None

        def text(kind, iid):
            return self.interned[packet.trusted_packet_sequence_id, kind, iid]

        track = self.tracks[event.track_uuid]
        return Slice(
            name=text("event_names", event.name_iid),
            category=text("event_categories", event.category_iids[0]),
            track=track.name or track.thread.thread_name,
            process=self.tracks.get(track.parent_uuid, track).process.process_name,
            start=packet.timestamp,
            args={
                text("debug_annotation_names", a.name_iid): getattr(a, a.WhichOneof("value"))
                for a in event.debug_annotations
            },
            flows=list(event.flow_ids),
            parent=None,
        )

    def of(self, *categories):
        return [found for found in self.slices if found.category in categories]
