// The list of things to check, its filters, and the walk through it.

const GROUPS = {
  error: "Errors",
  warning: "Warnings",
  word: "Doubtful words",
  sound: "Sound",
  script: "Script",
};
/** After an entry, the playhead may run on this far and still count as being at it. */
const LINGER_MS = 3000;

const titleOf = (issue) =>
  issue.title || (cueById.has(issue.cue) ? `Cue ${cueById.get(issue.cue).number}` : "Timing");
const isBreach = (issue) => issue.group === "error" || issue.group === "warning";

class IssueList {
  constructor(target, filters, review) {
    Object.assign(this, { review, hiddenGroups: new Set(), visited: null, near: null });
    /** The editor's, to mark an entry as checked. */
    this.onCheck = null;
    this.list = new List(target, {
      rowHeight: 48,
      draw: (row, issue) => this.drawRow(row, issue),
      label: (row, issue) => {
        const title = titleOf(issue);
        if (row.heading !== title) row.querySelector("b").textContent = row.heading = title;
      },
      whenEmpty: () => (issues.length ? "Everything is filtered out." : "Nothing to check."),
      onClick: (issue, { target }) => (target.matches("input") ? this.onCheck(issue) : this.visit(issue)),
    });
    this.filters = Object.keys(GROUPS).map((group) => {
      const filter = button("", () => {
        if (!this.hiddenGroups.delete(group)) this.hiddenGroups.add(group);
        review.showIssues();
      });
      filter.style.setProperty("--group", colors[group]);
      filters.append(filter);
      return [group, filter];
    });
  }

  drawRow(row, issue) {
    const heading = element("div", "", element("time", "", formatTime(issue.start, 1)), element("b"));
    row.replaceChildren(element("div", "text", heading, element("bdi", "", issue.message)));
    row.style.setProperty("--group", colors[issue.group]);
    row.classList.toggle("checked", Boolean(issue.checked));
    row.heading = null;
    if (!("checked" in issue)) return;
    row.append(
      Object.assign(element("input"), {
        type: "checkbox",
        checked: issue.checked,
        tabIndex: -1,
        ariaLabel: "Checked",
      }),
    );
  }

  show() {
    const shown = issues.filter((issue) => !this.hiddenGroups.has(issue.group));
    this.list.show(shown);
    this.shown = shown;
    this.open = shown.filter((issue) => !issue.checked);
    for (const [group, filter] of this.filters) {
      const own = issues.filter((issue) => issue.group === group);
      setText(filter, `${GROUPS[group]} ${own.filter((issue) => !issue.checked).length}`);
      Object.assign(filter, { hidden: !own.length, ariaPressed: String(!this.hiddenGroups.has(group)) });
    }
    this.list.select(this.visited);
  }

  /** The entry last visited, while the playhead is still near it. */
  get here() {
    return this.near && covers(this.near, this.review.player.time) ? this.visited : null;
  }

  /** As it is now: an edit may have changed it, or put it right. */
  get current() {
    return this.list.rows.get(this.here?.id)?.item;
  }

  visit(issue) {
    this.visited = issue;
    this.near = { start: Math.max(issue.start, 0), end: issue.start };
    for (const span of [issue, ...cuesBetween(issue.start, issue.start)]) this.stayThrough(span);
    this.list.select(issue);
    this.review.goToEntry(issue);
    announce(
      `${formatTime(issue.start, 0)}. ${titleOf(issue)}. ${issue.message}${issue.checked ? ". Checked" : ""}`,
    );
  }

  /** Listening to the entry's surroundings must not lose the place in the list. */
  stayThrough({ start, end }) {
    this.near = { start: Math.min(this.near.start, start), end: Math.max(this.near.end, end + LINGER_MS) };
  }

  /** Several entries may share a time, so this steps from the visited one when it can. */
  step(direction, among = this.open) {
    const { here } = this;
    const { time } = this.review.player;
    const order = (issue) =>
      here ? issue.id !== here.id && issueOrder(issue, here) : Math.max(issue.start, 0) - time + 0.5;
    const issue =
      direction > 0 ? among.find((each) => order(each) > 0) : among.findLast((each) => order(each) < 0);
    if (issue) this.visit(issue);
    else tell(`Nothing to check ${direction > 0 ? "after" : "before"} this.`);
  }
}

/** Among cues that overlap, the one that the entry is about. */
function cueOf(issue) {
  if (cueById.has(issue.cue)) return cueById.get(issue.cue);
  const own = cuesBetween(issue.start, issue.start);
  return own.find((cue) => cue.words.some((word) => word.isDoubtful && word.start === issue.start)) ?? null;
}
