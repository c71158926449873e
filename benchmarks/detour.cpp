// Calls Debian's Recast and Detour for benchmarks/detour.py. Loops stay on this side, so the
// peer pays nothing for Python.
#include <DetourCommon.h>
#include <DetourNavMesh.h>
#include <DetourNavMeshBuilder.h>
#include <DetourNavMeshQuery.h>
#include <Recast.h>

#include <cmath>
#include <vector>

namespace {
const int CORNERS = 6, LONGEST = 32768, NODES = 65535;

dtNavMesh* make_mesh(const unsigned short* vertices, int vertex_count,
                     const unsigned short* faces, int face_count, float cell,
                     const unsigned char* face_areas = nullptr) {
  std::vector<unsigned short> flags(face_count, 1);
  std::vector<unsigned char> areas(face_count, 0);
  dtNavMeshCreateParams params{};
  params.verts = vertices;
  params.vertCount = vertex_count;
  params.polys = faces;
  params.polyCount = face_count;
  params.polyFlags = flags.data();
  params.polyAreas = face_areas ? face_areas : areas.data();
  params.nvp = CORNERS;
  params.bmax[0] = params.bmax[1] = params.bmax[2] = 65535 * cell;
  params.cs = params.ch = cell;
  params.walkableHeight = params.walkableClimb = 1;
  params.buildBvTree = true;
  unsigned char* data;
  int size;
  if (!dtCreateNavMeshData(&params, &data, &size)) return nullptr;
  dtNavMesh* mesh = dtAllocNavMesh();
  return dtStatusSucceed(mesh->init(data, size, DT_TILE_FREE_DATA)) ? mesh : nullptr;
}
}  // namespace

extern "C" dtNavMeshQuery* open_mesh(const unsigned short* vertices, int vertex_count,
                                     const unsigned short* faces, int face_count, float cell,
                                     const unsigned char* face_areas) {
  dtNavMesh* mesh = make_mesh(vertices, vertex_count, faces, face_count, cell, face_areas);
  dtNavMeshQuery* query = dtAllocNavMeshQuery();
  return mesh && dtStatusSucceed(query->init(mesh, NODES)) ? query : nullptr;
}

// Locates both ends, runs A* and the funnel. A path that stops short has infinite length.
extern "C" void find_paths(dtNavMeshQuery* query, const float* ends, int count, float reach,
                           const float* costs, int cost_count, double* lengths) {
  static dtPolyRef corridor[LONGEST];
  static float points[3 * LONGEST];
  const float extents[3] = {reach, 1, reach};
  dtQueryFilter filter;
  for (int area = 0; area < cost_count; ++area) filter.setAreaCost(area, costs[area]);
  for (int i = 0; i < count; ++i, ends += 4) {
    const float start[3] = {ends[0], 0, ends[1]}, goal[3] = {ends[2], 0, ends[3]};
    dtPolyRef first = 0, last = 0;
    int faces = 0, corners = 0;
    query->findNearestPoly(start, extents, &filter, &first, nullptr);
    query->findNearestPoly(goal, extents, &filter, &last, nullptr);
    query->findPath(first, last, start, goal, &filter, corridor, &faces, LONGEST);
    lengths[i] = INFINITY;
    if (faces == 0 || corridor[faces - 1] != last) continue;
    query->findStraightPath(start, goal, corridor, faces, points, nullptr, nullptr, &corners,
                            LONGEST);
    lengths[i] = 0;
    for (int j = 1; j < corners; ++j) lengths[i] += dtVdist(points + 3 * j - 3, points + 3 * j);
  }
}

// Recast's usual steps at one voxel a cell, from ready-made spans and with no detail mesh.
extern "C" int build_from_cells(const unsigned char* walkable, int width, int height) {
  rcContext context(false);
  const float low[3] = {0, 0, 0}, high[3] = {float(width), 8, float(height)};
  rcHeightfield* solid = rcAllocHeightfield();
  rcCreateHeightfield(&context, *solid, width, height, low, high, 1, 1);
  for (int y = 0; y < height; ++y)
    for (int x = 0; x < width; ++x)
      if (walkable[y * width + x]) rcAddSpan(&context, *solid, x, y, 0, 1, RC_WALKABLE_AREA, 1);
  rcCompactHeightfield* open = rcAllocCompactHeightfield();
  rcContourSet* contours = rcAllocContourSet();
  rcPolyMesh* faces = rcAllocPolyMesh();
  bool built = rcBuildCompactHeightfield(&context, 2, 1, *solid, *open) &&
               rcBuildDistanceField(&context, *open) &&
               rcBuildRegions(&context, *open, 0, 0, 400) &&
               rcBuildContours(&context, *open, 1.3f, 0, *contours) &&
               rcBuildPolyMesh(&context, *contours, CORNERS, *faces);
  dtNavMesh* mesh =
      built ? make_mesh(faces->verts, faces->nverts, faces->polys, faces->npolys, 1) : nullptr;
  int count = mesh ? faces->npolys : 0;
  dtFreeNavMesh(mesh);
  rcFreePolyMesh(faces);
  rcFreeContourSet(contours);
  rcFreeCompactHeightfield(open);
  rcFreeHeightField(solid);
  return count;
}
