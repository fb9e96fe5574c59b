// Sorts the events into the lanes of the timeline, and says what each slice is.

const MOST_LANES = 8; // of the streams of a device, and of threads. The others share one more
const MOST_RANGE_LEVELS = 4;
const LEAST_SHARE_FOR_RANGES = 0.2; // of a device's work, that a stream needs to show its ranges
const RANGE_COLORS = ["#aab3c2", "#c2c9d4"];

/**
 * Slices in the order of time, none of which overlap. `sums` adds up their lengths, so drawing
 * takes a search for each pixel, however many slices it covers.
 *
 * `look(id)` gives the label and colour of a slice, and `describe(id, from, to)` its facts.
 */
class Lane {
  constructor(capacity, properties) {
    Object.assign(this, properties);
    this.count = 0;
    this.ids = new Uint32Array(capacity);
    this.from = new Float64Array(capacity);
    this.to = new Float64Array(capacity);
    this.sums = new Float64Array(capacity + 1);
  }

  /** A slice that overlaps the one before begins where that ends. */
  add(id, from, to) {
    const at = this.count++;
    this.ids[at] = id;
    this.from[at] = at ? Math.max(from, this.to[at - 1]) : from;
    this.to[at] = Math.max(to, this.from[at]);
    this.sums[at + 1] = this.sums[at] + this.to[at] - this.from[at];
  }

  finish() {
    for (const name of ["ids", "from", "to"]) this[name] = this[name].subarray(0, this.count);
    this.sums = this.sums.subarray(0, this.count + 1);
    return this;
  }

  /** A lane of the slices whose id passes the test. */
  subset(passes) {
    const lane = new Lane(this.count, { look: this.look });
    for (let i = 0; i < this.count; i++) {
      if (passes(this.ids[i])) lane.add(this.ids[i], this.from[i], this.to[i]);
    }
    return lane.finish();
  }

  /** The length of the slices up to a time. */
  coveredUntil(time) {
    const at = firstAbove(this.to, time);
    return this.sums[at] + (at < this.count ? Math.max(0, time - this.from[at]) : 0);
  }

  /** The slice at a time, or the nearest within `reach`. Otherwise -1. */
  sliceAt(time, reach) {
    const after = firstAbove(this.to, time);
    const ahead = after < this.count ? Math.max(0, this.from[after] - time) : Infinity;
    const behind = after ? time - this.to[after - 1] : Infinity;
    if (!this.count || Math.min(ahead, behind) > reach) return -1;
    return ahead <= behind ? after : after - 1;
  }
}

function eventFacts(kind, duration, bytes) {
  const time = Number.isNaN(duration) ? "no time measured" : timeText(duration);
  if (kind.table === "calls") return [`${time} in ${spaced(kind.kind)}, thread ${kind.thread}`];
  if (kind.table === "transfers") {
    const rate = duration > 0 ? ` at ${bytesText((1e9 * bytes) / duration)}/s` : "";
    return [`${time}, ${bytesText(bytes)}${rate}${kind.pageable ? ", pageable" : ""}`];
  }
  const sizes = (name) => [..."xyz"].map((axis) => kind[`${name}_${axis}`]).join("\u00d7");
  const shape = [
    kind.grid_x && `grid ${sizes("grid")}, block ${sizes("block")}`,
    kind.registers !== null && `${kind.registers} registers`,
    kind.shared_bytes && `${bytesText(kind.shared_bytes)} shared`,
  ];
  const graph = kind.graph ? `, graph ${kind.graph}` : "";
  return [`${time}, stream ${kind.stream}${graph}`, shape.filter(Boolean).join(", ")];
}

/** The lanes of a report: `lanes`, the whole span, and the part of it whose rows were all kept. */
class Lanes {
  constructor(data) {
    this.data = data;
    this.kindOf = (id) => data.kinds[data.events.kind[id]];
    const order = this.placeEvents();
    const work = this.split(order, (kind) => (kind.table === "calls" ? null : kind.device));
    this.findSpans();

    const threads = data.isEndToEnd ? [] : this.eventLanes(order, "thread", "host");
    this.lanes = [...threads];
    this.work = [];
    for (const [device, ids] of [...work].sort(([a], [b]) => a - b)) {
      const group = `GPU ${device}`;
      const all = this.eventLane(ids);
      this.work.push(all);
      const streams = this.eventLanes(ids, "stream", group);
      for (const stream of streams) {
        const isMajor = stream.sums.at(-1) >= LEAST_SHARE_FOR_RANGES * all.sums.at(-1);
        this.lanes.push(...(isMajor ? this.rangeLanes(stream, group) : []), stream);
      }
      if (data.isEndToEnd) continue;
      this.lanes.push(this.gapLane(all, threads, group));
      for (const track of data.tracks.filter((each) => each.device === device)) {
        this.lanes.push(this.trackLane(track, group));
      }
    }
  }

  /** Sets `from` and `to` of each event, and gives their ids in the order of time. */
  placeEvents() {
    const { start, duration } = this.data.events;
    const order = new Uint32Array(start.length).map((_, id) => id);
    order.sort((a, b) => start[a] - start[b] || a - b);
    this.from = start.slice();
    this.to = start.map((time, id) => time + (duration[id] || 0));
    if (this.data.isEndToEnd) {
      let time = 0;
      for (const id of order) {
        this.from[id] = time;
        this.to[id] = time += this.kindOf(id).table === "calls" ? 0 : duration[id] || 0;
      }
    }
    return order;
  }

  findSpans() {
    const spanOf = (first, count) => {
      let [from, to] = [Infinity, -Infinity];
      for (let id = first; id < first + count; id++) {
        from = Math.min(from, this.from[id]);
        to = Math.max(to, this.to[id]);
      }
      return [from, to];
    };
    const { tables, cut, span, isEndToEnd } = this.data;
    const isCut = Object.keys(cut).length > 0;
    // The calls of a cut report may go on long after its work.
    this.span = spanOf(0, isCut ? tables.calls.first : this.from.length);
    if (span && !isCut) this.span = [0, Math.max(span, this.span[1])];
    this.span[1] = Math.max(this.span[1], this.span[0] + 1);
    this.kept = [...this.span];
    for (const name of isEndToEnd ? [] : Object.keys(cut)) {
      const [from, to] = spanOf(tables[name].first, tables[name].events);
      this.kept = [Math.max(this.kept[0], from), Math.min(this.kept[1], to)];
    }
  }

  /** The ids by the key of their kind, without those whose key is missing. */
  split(ids, keyOf) {
    const groups = new Map();
    const lists = this.data.kinds.map((kind) => {
      const key = keyOf(kind) ?? null;
      return key === null ? null : remember(groups, key, () => []);
    });
    const kinds = this.data.events.kind;
    for (let i = 0; i < ids.length; i++) lists[kinds[ids[i]]]?.push(ids[i]);
    return new Map([...groups].filter(([, list]) => list.length));
  }

  /** A lane for each stream or thread. */
  eventLanes(ids, key, group) {
    const lists = [...this.split(ids, (kind) => kind[key])];
    const timeOf = (list) => list.reduce((sum, id) => sum + this.to[id] - this.from[id], 0);
    const ranked = lists.map(([number, list]) => ({ number, list, time: timeOf(list) }));
    ranked.sort((a, b) => b.time - a.time);
    const others = ranked.length > MOST_LANES + 1 ? ranked.splice(MOST_LANES) : [];
    const lanes = ranked
      .sort((a, b) => a.number - b.number)
      .map(({ number, list }) => this.eventLane(list, { group, name: `${key} ${number}` }));
    if (others.length) {
      const numbers = new Set(others.map((each) => each.number));
      const rest = ids.filter((id) => numbers.has(this.kindOf(id)[key]));
      lanes.push(this.eventLane(rest, { group, name: `${others.length} more ${key}s` }));
    }
    return lanes;
  }

  eventLane(ids, place) {
    const { duration, bytes } = this.data.events;
    const describe = (id) => {
      const kind = this.kindOf(id);
      const { op, backward, module, shapes } = kind.origin;
      const facts = [
        ...eventFacts(kind, duration[id], bytes[id]),
        [op, shapes, backward, module && `in ${module}`].filter(Boolean).join(" "),
        kind.range && `range ${kind.range.path}`,
      ];
      return { title: kind.label, facts, view: kind.kernel?.view, origin: kind.origin };
    };
    const lane = new Lane(ids.length, { ...place, type: "events", look: this.kindOf, describe });
    for (let i = 0; i < ids.length; i++) lane.add(ids[i], this.from[ids[i]], this.to[ids[i]]);
    return lane.finish();
  }

  /** A range is drawn over each run of a stream's work that was issued inside it. */
  rangeLanes(work, group) {
    const { ranges, kinds, events } = this.data;
    const paths = []; // of each range, the rows of its outermost ancestors
    ranges.forEach((range, row) => {
      paths[row] = [...(paths[range.parent] ?? []), row].slice(0, MOST_RANGE_LEVELS);
    });
    const look = (row) => ({ label: ranges[row].name, color: RANGE_COLORS[row % 2] });
    const describe = (row, from, to) => ({
      title: ranges[row].path,
      facts: [`${timeText(to - from)} from its first work to its last`, "calls in a row are one"],
    });

    const lanes = [];
    for (let level = 0; kinds.some((kind) => paths[kind.range_row]?.length > level); level++) {
      const rows = kinds.map((kind) => paths[kind.range_row]?.[level]);
      const rowAt = (i) => rows[events.kind[work.ids[i]]];
      const name = lanes.length ? "" : "ranges";
      const lane = new Lane(work.count, { type: "ranges", group, name, look, describe });
      for (let first = 0, i = 1; i <= work.count; i++) {
        if (i < work.count && rowAt(i) === rowAt(first)) continue;
        if (rowAt(first) !== undefined) lane.add(rowAt(first), work.from[first], work.to[i - 1]);
        first = i;
      }
      if (lane.count) lanes.push(lane.finish());
    }
    return lanes;
  }

  /** Where a device ran none of the report's work. The id of a gap is the slice that ends it. */
  gapLane(work, threads, group) {
    const { hasAllWork, idleColors } = this.data;
    const name = hasAllWork ? "idle" : "gaps";
    const color = hasAllWork ? idleColors.host : RANGE_COLORS[0];
    const look = (next) => {
      const from = next ? work.to[next - 1] : this.kept[0];
      return { color, label: timeText((work.from[next] ?? this.kept[1]) - from) };
    };
    const describe = (next, from, to) => {
      const after = next < work.count ? this.kindOf(work.ids[next]) : null;
      const inCalls = Math.max(0, ...threads.map((t) => t.coveredUntil(to) - t.coveredUntil(from)));
      const facts = [
        inCalls > 0 && `${timeText(inCalls)} of it in calls that held up the host`,
        after && `until ${after.label}`,
      ];
      const title = `${hasAllWork ? "idle for" : "a gap of"} ${timeText(to - from)}`;
      return { title, facts, origin: after?.origin };
    };
    const lane = new Lane(work.count + 1, { type: "gaps", group, name, look, describe });
    for (let next = 0; next <= work.count; next++) {
      const from = Math.max(next ? work.to[next - 1] : -Infinity, this.kept[0]);
      const to = Math.min(next < work.count ? work.from[next] : Infinity, this.kept[1]);
      if (from < to) lane.add(next, from, to);
    }
    return lane.finish();
  }

  /** A slice for each point of a sampled metric. `areas` adds up their levels over time. */
  trackLane({ name, top, times, levels }, group) {
    const describe = (point) => ({
      title: name,
      facts: [`${shareText(levels[point] / 100)}${top ? ` of its highest, ${top}` : ""}`],
    });
    const lane = new Lane(times.length, { type: "track", group, name, levels, describe });
    lane.areas = [0];
    for (let point = 0; point + 1 < times.length; point++) {
      if (levels[point] === null) continue;
      lane.add(point, times[point], times[point + 1]);
      lane.areas.push(lane.areas.at(-1) + levels[point] * (times[point + 1] - times[point]));
    }
    return lane.finish();
  }
}

