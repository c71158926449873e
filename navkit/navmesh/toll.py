"""What a line across an overlay costs."""

from navkit.geometry.records import Strip, Vec
from navkit.geometry.sweeps import strip_coordinates, strip_round
from navkit.native import INFINITY, Bool, Pointer, f64, fabs, i32, i64, kernel
from navkit.navmesh.overlay import Overlay
from navkit.navmesh.records import WALL
from navkit.navmesh.survey import MeshSurveyor
from navkit.navmesh.triangles import Triangles, face_of
from navkit.space.ground import Tariff
from navkit.space.records import NOWHERE, Spot


@kernel
class Toll:
    """An overlay under one tariff."""

    overlay: Overlay
    mesh: Triangles
    tariff: Tariff
    surveyor: MeshSurveyor
    share: f64  # of the usual cost, that any way costs at least

    def __init__(self, overlay: Overlay) -> None:
        self.overlay, self.mesh = overlay, overlay.mesh
        self.surveyor = MeshSurveyor(overlay.mesh, overlay.surveyor.tree)  # it locates nothing

    @kernel(gil=True)
    def charge(self, tariff: Tariff) -> None:
        if tariff is not self.tariff:
            self.tariff, self.share = tariff, 1
            for area in range(tariff.rates.shape[0]):
                if tariff.rates[area] < self.share * self.overlay.usual_rates[area]:
                    self.share = tariff.rates[area] / self.overlay.usual_rates[area]

    @kernel(inline=True)
    def rate(self, piece: i64) -> f64:
        return self.tariff.rates[self.overlay.areas[piece]]

    @kernel(inline=True)
    def piece_at(self, spot: Spot) -> Spot:
        return self.overlay.piece_at(spot)

    @kernel
    def line_cost(self, start: Pointer[Spot], end: Vec) -> f64:
        """Of a line that crosses no wall. It moves `start`, which is on a piece, to the end."""
        strip = strip_round(start.point, end, 8 * self.mesh.tolerance)
        self.surveyor.gather(start.cell, strip)
        cost = strip.length
        for index in range(self.surveyor.spread.count):
            cost += self._surcharge(self.surveyor.spread.items[index], strip)
        piece = self.surveyor.gathered_cell(end)
        start.point = end
        if piece != NOWHERE:
            start.cell = piece
        return max(cost, 0.0)

    @kernel
    def varies_along(self, start: Spot, end: Vec, margin: f64) -> Bool:
        """Whether the ground within the margin of a line has more than one rate."""
        self.surveyor.gather(start.cell, strip_round(start.point, end, margin))
        for index in range(self.surveyor.spread.count):
            if self.rate(self.surveyor.spread.items[index]) != self.rate(start.cell):
                return True
        return False

    @kernel
    def _surcharge(self, piece: i32, strip: Strip) -> f64:
        """A line along a border pays the cheaper side, and each side counts half of that."""
        extra = self.rate(piece) - 1
        if extra == 0:
            return 0
        first, last = INFINITY, -INFINITY
        for edge in range(3 * piece, 3 * piece + 3):
            a = strip_coordinates(strip, self.mesh.start(edge))
            b = strip_coordinates(strip, self.mesh.end(edge))
            if fabs(a.y) <= strip.margin:
                first, last = min(first, a.x), max(last, a.x)
                if fabs(b.y) <= strip.margin:
                    extra = self._share_along(edge)
            elif fabs(b.y) > strip.margin and a.y * b.y < 0:
                crossing = a.x + (b.x - a.x) * a.y / (a.y - b.y)
                first, last = min(first, crossing), max(last, crossing)
        return extra * max(min(last, strip.length) - max(first, 0.0), 0.0)

    @kernel(inline=True)
    def _share_along(self, edge: i32) -> f64:
        twin, rate = self.mesh.edges[edge].twin, self.rate(face_of(edge))
        other = INFINITY if twin == WALL else self.rate(face_of(twin))
        return rate - 1 if rate < other else (rate - 1) / 2 if rate == other else 0.0
