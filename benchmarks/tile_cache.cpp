// Detour's tile cache for benchmarks/edits.py, at one voxel a cell. Its layers are stored without
// compression, and the loop stays on this side, both of which favour the peer.
#include <DetourNavMesh.h>
#include <DetourNavMeshBuilder.h>
#include <DetourTileCache.h>
#include <DetourTileCacheBuilder.h>
#include <Recast.h>

#include <cstring>

namespace {
const int BORDER = 3;

struct Copier : dtTileCacheCompressor {
  int maxCompressedSize(const int size) override { return size; }
  dtStatus compress(const unsigned char* from, const int size, unsigned char* to, const int,
                    int* written) override {
    std::memcpy(to, from, *written = size);
    return DT_SUCCESS;
  }
  dtStatus decompress(const unsigned char* from, const int size, unsigned char* to, const int room,
                      int* written) override {
    std::memcpy(to, from, *written = size < room ? size : room);
    return DT_SUCCESS;
  }
};

struct Flagger : dtTileCacheMeshProcess {
  void process(dtNavMeshCreateParams* params, unsigned char*, unsigned short* flags) override {
    for (int face = 0; face < params->polyCount; ++face) flags[face] = 1;
  }
};

struct Peer {
  Copier copier;
  Flagger flagger;
  dtTileCacheAlloc memory;
  dtTileCache cache;
  dtNavMesh mesh;
};

bool add_tile(Peer& peer, const unsigned char* walkable, int width, int height, int side,
              int column, int row) {
  rcContext context(false);
  const int size = side + 2 * BORDER, left = column * side - BORDER, top = row * side - BORDER;
  const float low[3] = {float(left), 0, float(top)};
  const float high[3] = {float(left + size), 8, float(top + size)};
  rcHeightfield* solid = rcAllocHeightfield();
  rcCompactHeightfield* open = rcAllocCompactHeightfield();
  rcHeightfieldLayerSet* layers = rcAllocHeightfieldLayerSet();
  rcCreateHeightfield(&context, *solid, size, size, low, high, 1, 1);
  for (int y = rcMax(top, 0); y < rcMin(top + size, height); ++y)
    for (int x = rcMax(left, 0); x < rcMin(left + size, width); ++x)
      if (walkable[y * width + x])
        rcAddSpan(&context, *solid, x - left, y - top, 0, 1, RC_WALKABLE_AREA, 1);
  bool built = rcBuildCompactHeightfield(&context, 2, 1, *solid, *open) &&
               rcBuildHeightfieldLayers(&context, *open, BORDER, 2, *layers);
  for (int number = 0; built && number < layers->nlayers; ++number) {
    const rcHeightfieldLayer& layer = layers->layers[number];
    dtTileCacheLayerHeader header{};
    header.magic = DT_TILECACHE_MAGIC, header.version = DT_TILECACHE_VERSION;
    header.tx = column, header.ty = row, header.tlayer = number;
    rcVcopy(header.bmin, layer.bmin), rcVcopy(header.bmax, layer.bmax);
    header.hmin = layer.hmin, header.hmax = layer.hmax;
    header.width = layer.width, header.height = layer.height;
    header.minx = layer.minx, header.maxx = layer.maxx;
    header.miny = layer.miny, header.maxy = layer.maxy;
    unsigned char* data;
    int length;
    built = dtStatusSucceed(dtBuildTileCacheLayer(&peer.copier, &header, layer.heights,
                                                  layer.areas, layer.cons, &data, &length)) &&
            dtStatusSucceed(peer.cache.addTile(data, length, DT_COMPRESSEDTILE_FREE_DATA, nullptr));
  }
  rcFreeHeightfieldLayerSet(layers);
  rcFreeCompactHeightfield(open);
  rcFreeHeightField(solid);
  return built && dtStatusSucceed(peer.cache.buildNavMeshTilesAt(column, row, &peer.mesh));
}

bool settle(Peer& peer) {
  for (bool is_done = false; !is_done;)
    if (dtStatusFailed(peer.cache.update(0, &peer.mesh, &is_done))) return false;
  return true;
}
}  // namespace

extern "C" Peer* open_tiles(const unsigned char* walkable, int width, int height, int side) {
  Peer* peer = new Peer;
  const int columns = (width + side - 1) / side, rows = (height + side - 1) / side;
  dtTileCacheParams tiles{};
  tiles.cs = tiles.ch = tiles.walkableClimb = 1, tiles.walkableHeight = 2;
  tiles.width = tiles.height = side, tiles.maxSimplificationError = 1.3f;
  tiles.maxTiles = 4 * columns * rows, tiles.maxObstacles = 16;
  dtNavMeshParams mesh{};
  mesh.tileWidth = mesh.tileHeight = side, mesh.maxTiles = tiles.maxTiles, mesh.maxPolys = 512;
  if (dtStatusFailed(peer->cache.init(&tiles, &peer->memory, &peer->copier, &peer->flagger)) ||
      dtStatusFailed(peer->mesh.init(&mesh)))
    return nullptr;
  for (int row = 0; row < rows; ++row)
    for (int column = 0; column < columns; ++column)
      if (!add_tile(*peer, walkable, width, height, side, column, row)) return nullptr;
  return peer;
}

// Each box is its least x and y, then its greatest.
extern "C" bool add_and_remove(Peer* peer, const float* boxes, int count) {
  for (int i = 0; i < count; ++i, boxes += 4) {
    const float low[3] = {boxes[0], 0, boxes[1]}, high[3] = {boxes[2], 4, boxes[3]};
    dtObstacleRef obstacle;
    if (dtStatusFailed(peer->cache.addBoxObstacle(low, high, &obstacle)) || !settle(*peer) ||
        dtStatusFailed(peer->cache.removeObstacle(obstacle)) || !settle(*peer))
      return false;
  }
  return true;
}
