"""Events for a camera that has been covered, smeared or turned."""

from dataclasses import dataclass, replace

from pydantic import Field

from watchgraph import Event, EventChanges, EventLog, Events, Node, Outputs, Stamp
from watchgraph_nodes.events._known_view import KnownView, Look
from watchgraph_nodes.types.sight import PictureSample, ViewChange

BLANK, SMEARED = "the picture is blank", "the picture is smeared"
TURNED = "the camera was turned"
FEATURELESS = "the picture shows nothing: the scene is bare, or the camera was covered before it began"
REASONS = {
    BLANK: "The picture is blank: the camera may be covered, or without light or signal.",
    SMEARED: "The picture is smeared: the lens may be sprayed, dirty or out of focus.",
    TURNED: "The camera was turned: it shows another view.",
}
SCORE = 0.9
SETTLED_SECONDS = 1.5
"""A view counts once it has lasted this long, which the side of a passing lorry does not."""
SHORTEST_BLINDNESS = 3.0
LONG_BREAK = 600.0
"""Day may have turned to night in a longer break, so the picture is not held against the one before."""
MOST_VIEWS = 8


@dataclass
class _Loss:
    """A stretch in which the picture does not show the camera's view."""

    first: Stamp
    cause: str = ""
    since: float = 0.0
    """When the picture turned blind, or last stopped being so."""
    peak: Stamp | None = None
    """Set once an event is open."""
    new_view: KnownView | None = None


class TamperOutputs(Outputs):
    changes: EventChanges | None
    view: ViewChange | None


class Tamper(Node):
    """Raise an event of kind `tamper` when the picture stays blank, smeared or turned.

    The event begins when the view was lost. Blank and smeared time is reported as blind, and a new view is
    announced on the port `view`. Lights, infrared and whatever passes by raise nothing. Nor does footage that
    opens on a featureless gray picture: it is blind, unless something then passes and shows a bare scene.
    """

    seconds: float = Field(10.0, gt=0, description="How long the view must stay lost.")

    def answers_within(self) -> float:
        return self.seconds

    def start(self) -> None:
        self.log = EventLog()
        self.views: dict[int, KnownView] = {}
        self.number = 0
        self.turned_from: int | None = None
        self.loss: _Loss | None = None
        self.last: Stamp | None = None
        self.look: Look | None = None
        self.samples = 0
        self.bare_level: float | None = None
        """The gray of the ground, once the scene has proved to be bare."""

    def process(self, sample: PictureSample | None, at: Stamp) -> TamperOutputs | None:
        if self.last and at.time - self.last.time > max(LONG_BREAK, 3 / self.video.rate):
            self.views.pop(self.number, None)
            self._end_loss()
        if self.last and self.loss and self.loss.cause != TURNED:
            self._report_blindness(self.loss, self.last, at)
        self.last = at
        if sample:
            self.samples += 1
            self._judge(Look(sample), at)
        change = self._confirm_turn(self.loss, at) if self.loss else None
        changes = self.log.changes()
        return TamperOutputs(changes, change) if changes or change else None

    def finish(self) -> Events:
        if self.last and self.loss and self.loss.cause != TURNED:
            end = self.last._replace(time=self.last.time + 1 / self.video.rate)
            self._report_blindness(self.loss, self.last, end)
            if not self.views:
                self.mark_blind(self.loss.since, end.time, self.loss.cause)
        return Events(self.log.events())

    def _judge(self, look: Look, at: Stamp) -> None:
        if self._opened_on_noise(look):
            self.views.clear()
        view = self.views.get(self.number)
        is_shown = bool(view and view.is_shown_by(look))
        is_bare = self._is_bare_scene(look, view, is_shown)
        if view and not is_shown and (is_bare or view.age < SETTLED_SECONDS):
            view = None
        if is_bare:
            if not self.views:
                self.unmark_blind(FEATURELESS)
            self._see(view if look.showing else None, look, at)
        elif self._may_be_bare(look):
            self._lose(FEATURELESS, at)
        elif not (look.showing or is_shown) or (view and not is_shown and view.is_blanked_in(look)):
            self._lose(BLANK, at)
        elif view and view.is_smeared_in(look, is_shown):
            self._lose(SMEARED, at)
        elif view and not is_shown:
            self._learn_new_view(self._lose(TURNED, at), look, at)
        else:
            if not self.views and self.loss:
                self._uncover(self.loss, at)
            self._see(view, look, at)

    def _opened_on_noise(self, look: Look) -> bool:
        """Only the second sample tells how much of the first was noise."""
        if self.samples != 2 or not self.look or not look.is_featureless:
            return False
        return Look(replace(self.look.sample, noise=look.sample.noise)).is_faint

    def _may_be_bare(self, look: Look) -> bool:
        """Whether nothing has shown yet, in a picture that is well exposed. A flicker of noise is nothing."""
        if self.views or (self.loss and self.loss.peak):
            return False
        return look.is_featureless or bool(self.loss and self.loss.cause == FEATURELESS and look.is_faint)

    def _uncover(self, loss: _Loss, at: Stamp) -> None:
        """The first view has appeared, so what came before was no bare scene."""
        if at.time - loss.since >= SHORTEST_BLINDNESS:
            self.unmark_blind(FEATURELESS)
            self.mark_blind(loss.since, at.time, BLANK)
        if loss.cause == FEATURELESS and at.time - loss.since >= self.seconds:
            loss.cause = BLANK
            self._raise(loss, at)

    def _see(self, view: KnownView | None, look: Look, at: Stamp) -> None:
        self._end_loss()
        if view:
            view.learn(look, at.time)
        else:
            self.views[self.number] = KnownView(look, at.time)

    def _is_bare_scene(self, look: Look, view: KnownView | None, is_shown: bool) -> bool:
        """A plain wall is as blank as a cover, until something is seen to come or go in front of it."""
        before, self.look = self.look, look
        if view and view.is_emptied_in(look):
            self.bare_level = look.bare_level
        elif view and view.age >= (SETTLED_SECONDS if self.bare_level is None else self.seconds):
            self.bare_level = None
        elif before and not is_shown and (before.shows_a_thing or look.shows_a_thing):
            self.bare_level = before.bare_level if look.has_ground(before.bare_level) else self.bare_level
        if is_bare := look.has_ground(self.bare_level):
            self.bare_level = look.bare_level
        return is_bare

    def _lose(self, cause: str, at: Stamp) -> _Loss:
        loss = self.loss = self.loss or _Loss(at, cause, at.time)
        if (cause == TURNED) != (loss.cause == TURNED):
            loss.since, loss.new_view = at.time, None
        loss.cause = cause
        return loss

    def _end_loss(self) -> None:
        self.log.close(None)
        self.loss = None

    def _report_blindness(self, loss: _Loss, last: Stamp, following: Stamp) -> None:
        """The picture of `last` stands until the frame that follows it, unless footage is missing."""
        until = (
            min(following.time, last.time + 1 / self.video.rate) if following.after_break else following.time
        )
        # Footage that opens blank may yet turn out to be of a bare scene.
        if until - loss.since >= (SHORTEST_BLINDNESS if loss.cause == BLANK and self.views else self.seconds):
            self.mark_blind(last.time if loss.peak else loss.since, until, loss.cause)
        if loss.peak or (loss.cause != FEATURELESS and until - loss.since >= self.seconds - 1e-6):
            self._raise(loss, last)

    def _raise(self, loss: _Loss, last: Stamp) -> None:
        loss.peak = loss.peak or last
        self.log.report(None, Event(loss.first, last, loss.peak, "tamper", SCORE, REASONS[loss.cause]))

    def _learn_new_view(self, loss: _Loss, look: Look, at: Stamp) -> None:
        """Only a picture that keeps still is a new view. A train that fills the picture does not."""
        if loss.new_view and loss.new_view.is_shown_by(look):
            loss.new_view.learn(look, at.time)
        else:
            loss.new_view = KnownView(look, at.time)

    def _confirm_turn(self, loss: _Loss, at: Stamp) -> ViewChange | None:
        new, look = loss.new_view, self.look
        if not (new and look) or at.time - loss.first.time < self.seconds or new.age < self.seconds / 2:
            return None
        number = next((n for n, view in self.views.items() if view.is_shown_by(look)), max(self.views) + 1)
        is_put_back = number == self.turned_from
        if not is_put_back:
            self._raise(loss, at)
        self._end_loss()
        self.turned_from, self.number = None if is_put_back else self.number, number
        self.views[number] = new
        if len(self.views) > MOST_VIEWS:
            del self.views[min(sorted(self.views)[:-1], key=lambda n: self.views[n].last)]
        return ViewChange(number, loss.first.time)
