// Recast's whole and tiled builds, in the order and with the defaults of its demo.
#include <DetourNavMesh.h>
#include <DetourNavMeshBuilder.h>
#include <DetourNavMeshQuery.h>
#include <Recast.h>

#include <algorithm>
#include <cmath>
#include <vector>

struct Settings {
  float cell, cell_height, height, radius, step, slope;
};

struct Scene {
  const float* vertices;
  int vertex_count;
};

static rcConfig config_for(const Settings& settings) {
  rcConfig config = {};
  config.cs = settings.cell;
  config.ch = settings.cell_height;
  config.walkableSlopeAngle = settings.slope;
  config.walkableHeight = std::ceil(settings.height / config.ch);
  config.walkableClimb = std::floor(settings.step / config.ch);
  config.walkableRadius = std::ceil(settings.radius / config.cs);
  config.maxEdgeLen = 12 / config.cs;
  config.maxSimplificationError = 1.3f;
  config.minRegionArea = 64;
  config.mergeRegionArea = 400;
  config.maxVertsPerPoly = 6;
  config.detailSampleDist = 6 * config.cs;
  config.detailSampleMaxError = config.ch;
  return config;
}

static void add_tile(dtNavMesh* mesh, const Scene& scene, const int* faces, int count,
                     const rcConfig& config, const Settings& settings, int column, int row) {
  rcContext context(false);
  rcHeightfield* solid = rcAllocHeightfield();
  rcCreateHeightfield(&context, *solid, config.width, config.height, config.bmin, config.bmax,
                      config.cs, config.ch);
  std::vector<unsigned char> areas(count);
  rcMarkWalkableTriangles(&context, config.walkableSlopeAngle, scene.vertices, scene.vertex_count,
                          faces, count, areas.data());
  rcRasterizeTriangles(&context, scene.vertices, scene.vertex_count, faces, areas.data(), count,
                       *solid, config.walkableClimb);
  rcFilterLowHangingWalkableObstacles(&context, config.walkableClimb, *solid);
  rcFilterLedgeSpans(&context, config.walkableHeight, config.walkableClimb, *solid);
  rcFilterWalkableLowHeightSpans(&context, config.walkableHeight, *solid);
  rcCompactHeightfield* open = rcAllocCompactHeightfield();
  rcBuildCompactHeightfield(&context, config.walkableHeight, config.walkableClimb, *solid, *open);
  rcFreeHeightField(solid);
  rcErodeWalkableArea(&context, config.walkableRadius, *open);
  rcBuildDistanceField(&context, *open);
  rcBuildRegions(&context, *open, config.borderSize, config.minRegionArea, config.mergeRegionArea);
  rcContourSet* contours = rcAllocContourSet();
  rcBuildContours(&context, *open, config.maxSimplificationError, config.maxEdgeLen, *contours);
  rcPolyMesh* polygons = rcAllocPolyMesh();
  rcPolyMeshDetail* detail = rcAllocPolyMeshDetail();
  if (contours->nconts && rcBuildPolyMesh(&context, *contours, config.maxVertsPerPoly, *polygons)) {
    rcBuildPolyMeshDetail(&context, *polygons, *open, config.detailSampleDist,
                          config.detailSampleMaxError, *detail);
    std::fill_n(polygons->flags, polygons->npolys, 1);
    dtNavMeshCreateParams made = {};
    made.verts = polygons->verts, made.vertCount = polygons->nverts;
    made.polys = polygons->polys, made.polyCount = polygons->npolys, made.nvp = polygons->nvp;
    made.polyAreas = polygons->areas, made.polyFlags = polygons->flags;
    made.detailMeshes = detail->meshes;
    made.detailVerts = detail->verts, made.detailVertsCount = detail->nverts;
    made.detailTris = detail->tris, made.detailTriCount = detail->ntris;
    made.walkableHeight = settings.height, made.walkableRadius = settings.radius;
    made.walkableClimb = settings.step;
    made.tileX = column, made.tileY = row, made.cs = config.cs, made.ch = config.ch;
    made.buildBvTree = true;
    rcVcopy(made.bmin, polygons->bmin);
    rcVcopy(made.bmax, polygons->bmax);
    unsigned char* data;
    int size;
    if (dtCreateNavMeshData(&made, &data, &size)) mesh->addTile(data, size, DT_TILE_FREE_DATA, 0, 0);
  }
  rcFreeCompactHeightfield(open);
  rcFreeContourSet(contours);
  rcFreePolyMesh(polygons);
  rcFreePolyMeshDetail(detail);
}

// A `tile` of 0 builds the whole scene at once. Otherwise it is the side of a tile, in cells.
extern "C" dtNavMesh* bake(const float* vertices, int vertex_count, const int* faces, int count,
                           const Settings* settings, int tile) {
  Scene scene = {vertices, vertex_count};
  rcConfig whole = config_for(*settings);
  rcCalcBounds(vertices, vertex_count, whole.bmin, whole.bmax);
  rcCalcGridSize(whole.bmin, whole.bmax, whole.cs, &whole.width, &whole.height);
  int side = tile ? tile : std::max(whole.width, whole.height);
  int columns = (whole.width + side - 1) / side, rows = (whole.height + side - 1) / side;
  dtNavMeshParams layout = {};
  rcVcopy(layout.orig, whole.bmin);
  layout.tileWidth = layout.tileHeight = side * whole.cs;
  layout.maxTiles = columns * rows, layout.maxPolys = tile ? 256 : 32768;
  dtNavMesh* mesh = dtAllocNavMesh();
  if (dtStatusFailed(mesh->init(&layout))) return nullptr;
  if (!tile) {
    add_tile(mesh, scene, faces, count, whole, *settings, 0, 0);
    return mesh;
  }
  rcConfig config = whole;
  config.tileSize = tile, config.borderSize = config.walkableRadius + 3;
  config.width = config.height = tile + 2 * config.borderSize;
  float margin = config.borderSize * config.cs;
  std::vector<std::vector<int>> bins(columns * rows);
  for (const int* face = faces; face < faces + 3 * count; face += 3) {
    int first[2], last[2];
    for (int axis : {0, 2}) {
      auto [low, high] = std::minmax({vertices[3 * face[0] + axis], vertices[3 * face[1] + axis],
                                      vertices[3 * face[2] + axis]});
      first[axis / 2] = std::max(0.f, (low - margin - whole.bmin[axis]) / layout.tileWidth);
      last[axis / 2] = (high + margin - whole.bmin[axis]) / layout.tileWidth;
    }
    for (int row = first[1]; row <= std::min(last[1], rows - 1); row++)
      for (int column = first[0]; column <= std::min(last[0], columns - 1); column++)
        bins[row * columns + column].insert(bins[row * columns + column].end(), face, face + 3);
  }
  for (int row = 0; row < rows; row++)
    for (int column = 0; column < columns; column++) {
      const std::vector<int>& bin = bins[row * columns + column];
      config.bmin[0] = whole.bmin[0] + column * layout.tileWidth - margin;
      config.bmin[2] = whole.bmin[2] + row * layout.tileWidth - margin;
      config.bmax[0] = config.bmin[0] + layout.tileWidth + 2 * margin;
      config.bmax[2] = config.bmin[2] + layout.tileWidth + 2 * margin;
      if (!bin.empty()) add_tile(mesh, scene, bin.data(), bin.size() / 3, config, *settings, column, row);
    }
  return mesh;
}

extern "C" void free_mesh(dtNavMesh* mesh) { dtFreeNavMesh(mesh); }

static float next_random() {
  static unsigned state = 1;
  state = state * 1664525 + 1013904223;
  return (state >> 8) / 16777216.f;
}

// Writes the ends of up to `count` routes that Detour completes, and returns how many it found.
extern "C" int random_routes(dtNavMesh* mesh, int count, float* ends) {
  dtNavMeshQuery query;
  dtQueryFilter filter;
  query.init(mesh, 65535);
  std::vector<dtPolyRef> corridor(8192);
  int found = 0;
  for (int tries = 0; tries < 50 * count && found < count; tries++) {
    dtPolyRef start, goal;
    float* pair = ends + 6 * found;
    int length = 0;
    query.findRandomPoint(&filter, next_random, &start, pair);
    query.findRandomPoint(&filter, next_random, &goal, pair + 3);
    query.findPath(start, goal, pair, pair + 3, &filter, corridor.data(), &length, corridor.size());
    found += length > 0 && corridor[length - 1] == goal;
  }
  return found;
}
