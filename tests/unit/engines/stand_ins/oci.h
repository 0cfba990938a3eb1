/*
 * A stand-in for Oracle's oci.h: what the driver uses, written from the OCI reference.
 * It shows that the driver is sound C, not that Oracle's own header agrees.
 */
#include <stddef.h>

typedef void dvoid;
typedef unsigned char OraText;
typedef int sword;
typedef short sb2;
typedef int sb4;
typedef unsigned short ub2;
typedef unsigned int ub4;

typedef struct OCIEnv OCIEnv;
typedef struct OCIError OCIError;
typedef struct OCISvcCtx OCISvcCtx;
typedef struct OCIStmt OCIStmt;
typedef struct OCIDefine OCIDefine;
typedef struct OCISnapshot OCISnapshot;

enum { OCI_ERROR = -1, OCI_SUCCESS, OCI_SUCCESS_WITH_INFO, OCI_NO_DATA = 100 };
enum { OCI_DEFAULT, OCI_COMMIT_ON_SUCCESS = 32 };
enum { OCI_HTYPE_ERROR = 2, OCI_HTYPE_STMT = 4 };
enum {
	OCI_ATTR_ROW_COUNT = 9,
	OCI_ATTR_PREFETCH_ROWS = 11,
	OCI_ATTR_PARAM_COUNT = 18,
	OCI_ATTR_STMT_TYPE = 24
};
enum { OCI_NTV_SYNTAX = 1, OCI_STMT_SELECT = 1, OCI_FETCH_NEXT = 2, SQLT_STR = 5 };

sword OCIEnvCreate(OCIEnv **, ub4, void *, void *(*)(void *, size_t),
		   void *(*)(void *, void *, size_t), void (*)(void *, void *), size_t, void **);
sword OCIHandleAlloc(const void *, void **, ub4, size_t, void **);
sword OCIHandleFree(void *, ub4);
sword OCIErrorGet(void *, ub4, OraText *, sb4 *, OraText *, ub4, ub4);
sword OCILogon(OCIEnv *, OCIError *, OCISvcCtx **, const OraText *, ub4, const OraText *, ub4,
	       const OraText *, ub4);
sword OCILogoff(OCISvcCtx *, OCIError *);
sword OCITransCommit(OCISvcCtx *, OCIError *, ub4);
sword OCIAttrGet(const void *, ub4, void *, ub4 *, ub4, OCIError *);
sword OCIAttrSet(void *, ub4, void *, ub4, ub4, OCIError *);
sword OCIStmtPrepare(OCIStmt *, OCIError *, const OraText *, ub4, ub4, ub4);
sword OCIStmtExecute(OCISvcCtx *, OCIStmt *, OCIError *, ub4, ub4, const OCISnapshot *,
		     OCISnapshot *, ub4);
sword OCIDefineByPos(OCIStmt *, OCIDefine **, OCIError *, ub4, void *, sb4, ub2, void *, ub2 *,
		     ub2 *, ub4);
sword OCIStmtFetch(OCIStmt *, OCIError *, ub4, ub2, ub4);
