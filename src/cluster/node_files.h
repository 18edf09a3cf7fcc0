/* Sources and headers travel with each program, but other ranks read these from their own disks:
 * the files of arrays and of expected outputs, libraries, and folders that #include searches. */
#ifndef KS_CLUSTER_NODE_FILES_H
#define KS_CLUSTER_NODE_FILES_H

#include "base/observer.h"
#include "cluster/members.h"
#include "job/job.h"

/* Fails, naming a file and the hosts, unless each rank has what it will need, and has it as rank 0
 * does. All ranks call it together and get the same verdict. Only rank 0's job is read. */
bool ks_check_node_files(const ks_cluster *cluster, const ks_job *job, const ks_observer *observer,
                         ks_error *err);

#endif
